import type { Command } from 'commander';
import {
  formatIpv4,
  formatIpv6,
  type Odp,
  type Packet,
  parsePrefix,
  SpinLock,
  type Stage,
  type StageContext,
} from '../index.js';
import { defineForwarding } from './forwarding/command.js';
import { APP_DONE, type Feature } from './forwarding/plan.js';
import { readNeighbourMessage, wantsAnswer } from './hosts/neighbour-messages.js';
import { answerEcho, answerNeighbour } from './hosts/replies.js';
import { integerOption, listOption } from './options.js';

function addressText(address: Uint8Array): string {
  return address.length === 4 ? formatIpv4(address) : formatIpv6(address);
}

/** Stops the input after `limit` frames, so that where the run ends does not depend on the wall clock. */
export function limitStage(odp: Odp, limit: number): Stage {
  const block = odp.shm.reserve('frames come', 16);
  const lock = new SpinLock(block.words);
  let hasEnded = false;
  return {
    name: 'limit',
    process(_burst, count) {
      lock.lock();
      block.doubles[1] += count;
      lock.unlock();
    },
    ready: () => hasEnded || block.doubles[1] < limit,
    // What was read ahead for the workers is in flight, and must drain.
    flush: () => void (hasEnded = true),
  };
}

/** With no `addresses` it answers for all. */
export function responderStage(odp: Odp, addresses: string[]): Stage {
  const isOurs = (address: string | undefined) => addresses.length === 0 || addresses.includes(address!);
  const answer = (packet: Packet, context: StageContext) => {
    if (context.inputOf(packet) === undefined) return;
    const message = readNeighbourMessage(odp, packet);
    if (message && wantsAnswer(message) && isOurs(addressText(message.target))) {
      return answerNeighbour(odp, packet, context, message, false);
    }
    const destination = odp.packet.getText(packet, odp.packet.flow(packet)?.version === 6 ? 'ipv6.dst' : 'ip.dst');
    if (!isOurs(destination) || !answerEcho(odp, packet, context)) context.drop(packet, 'not-a-request');
  };
  return {
    name: 'ping',
    process(burst, count, context) {
      for (let i = 0; i < count; i++) answer(burst.get(i), context);
    },
  };
}

const responding: Feature<{ address?: string[]; num?: number }> = {
  addOptions(command) {
    command
      .addOption(listOption('--address <addresses>', 'answer for these IP addresses alone (default: for any)'))
      .addOption(integerOption('-n, --num <n>', 'end once this many frames have come', 0, Number.MAX_SAFE_INTEGER));
  },

  prepare(plan, { address = [], num }) {
    const options = address.map((text) => addressText(parsePrefix(text).address));
    plan.loopFrames = 0;
    plan.stages.push({ module: import.meta.url, factory: 'responderStage', options });
    if (!num) return;
    plan.stages.unshift({ module: import.meta.url, factory: 'limitStage', options: num });
    plan.onTick.push((_, { received }) => received >= num && plan.stop.abort(APP_DONE));
  },
};

export function define(command: Command): void {
  defineForwarding(command, [responding], 'odp-emu ping --if tap:tap0 --address 192.0.2.2');
}
