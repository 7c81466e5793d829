import type { Command } from 'commander';
import { type Burst, type Odp, OdpError, type Packet, type Stage, type StageContext } from '../index.js';
import { defineForwarding } from './forwarding/command.js';
import type { Feature, Session } from './forwarding/plan.js';
import { portTuning } from './forwarding/port-tuning.js';
import { AddressCache } from './hosts/address-cache.js';
import { decimalOption } from './options.js';

const enum Ethernet {
  Destination = 0,
  Source = 6,
  Size = 14,
}

const LONGEST_FRAME = 65536;

class Switch implements Stage {
  readonly name = 'switch';
  /** Ports by MAC address. */
  private readonly table: AddressCache;

  constructor(
    private readonly odp: Odp,
    private readonly ageNs: number,
  ) {
    this.table = new AddressCache(odp, 'switch table');
  }

  process(burst: Burst, count: number, context: StageContext): void {
    const now = this.odp.clock.now();
    this.table.lock.lock();
    try {
      for (let i = 0; i < count; i++) this.switch(burst.get(i), context, now);
    } finally {
      this.table.lock.unlock();
    }
  }

  private switch(packet: Packet, context: StageContext, now: number): void {
    const { table } = this;
    const input = context.inputOf(packet);
    // What a stage made leaves by the port that the stage chose.
    if (input === undefined) return;
    const isWhole = this.odp.packet.len(packet) >= Ethernet.Size;
    if (
      !isWhole ||
      !this.loadKey(packet, Ethernet.Destination) ||
      !this.loadKey(packet, Ethernet.Source) ||
      this.keyIsGroup
    ) {
      return context.drop(packet, 'invalid-address');
    }
    table.set(input, now + this.ageNs);
    this.loadKey(packet, Ethernet.Destination);
    const output = this.keyIsGroup ? -1 : table.get(now);
    // As in ODP, a learned port gets the frame even if it is the one that it came from.
    if (output >= 0) context.redirect(packet, output);
    else this.flood(packet, input, context);
  }

  private flood(packet: Packet, input: number, context: StageContext): void {
    const { length } = context.ports;
    for (let step = 2; step < length; step++) {
      const copy = this.odp.packet.copy(packet);
      if (copy === undefined) return context.drop(packet, 'pool-empty');
      context.emit(copy, (input + step) % length, packet);
    }
    context.redirect(packet, (input + 1) % length);
  }

  /** Makes the address at `offset` the table's key, and returns false if it is all zeros. */
  private loadKey(packet: Packet, offset: number): boolean {
    const { key } = this.table;
    key[0] = this.odp.packet.readU16(packet, offset);
    key[1] = this.odp.packet.readU32(packet, offset + 2);
    return (key[0] | key[1]) !== 0;
  }

  private get keyIsGroup(): boolean {
    return (this.table.key[0] & 0x100) !== 0;
  }
}

export function switchStage(odp: Odp, ageSeconds: number): Stage {
  return new Switch(odp, ageSeconds * 1e9);
}

/** A file must lose nothing, so a burst of it has to leave room in the pool for the copies of a flood. */
function leaveRoomToFlood({ plan, ports }: Session): void {
  if (!ports.some((pktio) => pktio.capabilities().waits)) return;
  const { num, len = 1536 } = plan.pool;
  const framesInPool = num / Math.ceil(LONGEST_FRAME / len);
  plan.burst = Math.max(1, Math.min(plan.burst, Math.floor(framesInPool / (ports.length - 1))));
}

const switching: Feature<{ age: number }> = {
  addOptions(command) {
    command.addOption(decimalOption('--age <seconds>', 'forget an address after this long', 0, 1e6).default(300));
  },

  prepare(plan, { age }) {
    if (plan.ports.length < 2) throw new OdpError('BAD_ARGUMENT', 'a switch needs at least two ports');
    plan.stages.push({ module: import.meta.url, factory: 'switchStage', options: age });
    plan.onOpen.push(leaveRoomToFlood);
  },
};

export function define(command: Command): void {
  defineForwarding(command, [switching, portTuning], 'odp-emu switch -i tap:a,tap:b,tap:c');
}
