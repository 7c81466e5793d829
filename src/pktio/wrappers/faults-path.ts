import { Random } from '../../base/random.js';
import type { Burst } from '../../pools/burst.js';
import type { Packet } from '../../pools/handles.js';
import { Field, Unset } from '../../pools/layout.js';
import type { Packets } from '../../pools/packets.js';
import type { DriverContext } from '../driver.js';
import type { FaultLine } from './faults-line.js';
import type { FaultOptions } from './faults-options.js';

/** Each fault has random numbers of its own, so the size of the bursts and the other faults' chances do not sway it. */
class Chance extends Random {
  constructor(
    seed: number,
    private readonly chance = 0,
  ) {
    super(seed);
  }

  strikes(): boolean {
    return this.chance > 0 && this.fraction() < this.chance;
  }
}

/** A link that carries one packet at a time, and keeps their order. */
class Link {
  private freeAt = -Infinity;
  private lastArrival = -Infinity;

  arrival(offered: number, sendingNs: number, latencyNs: number): number {
    this.freeAt = Math.max(this.freeAt, offered) + sendingNs;
    return (this.lastArrival = Math.max(this.lastArrival, this.freeAt + latencyNs));
  }
}

/** The faults of one direction of a port. They decide each packet's fate as it is admitted. */
export class FaultPath {
  private readonly packets: Packets;
  private readonly loss: Chance;
  private readonly duplicate: Chance;
  private readonly reorder: Chance;
  private readonly corrupt: Chance;
  private readonly short: Chance;
  private readonly jitter: Random;
  private readonly delayNs: number;
  private readonly jitterNs: number;
  private readonly nsPerByte: number;
  /** Packets wait by the clock, but their timestamps move by the capture's time, however fast it is read. */
  private readonly byClock = new Link();
  private readonly byTimestamp = new Link();
  private firstSeconds = NaN;
  private movedNone = false;
  private warnedOfPool = false;

  constructor(
    private readonly context: DriverContext,
    options: FaultOptions,
    private readonly isInput: boolean,
  ) {
    const seeds = new Random(options.seed ?? context.odp.seed);
    const nextSeed = () => seeds.u32() + 2 ** 32 * (2 * context.index + Number(isInput));
    this.packets = context.odp.packet;
    this.loss = new Chance(nextSeed(), options.loss);
    this.duplicate = new Chance(nextSeed(), options.duplicate);
    this.reorder = new Chance(nextSeed(), options.reorder);
    this.corrupt = new Chance(nextSeed(), options.corrupt);
    this.short = new Chance(nextSeed(), options.short);
    this.jitter = new Random(nextSeed());
    this.delayNs = Math.round(options.delayNs ?? 0);
    this.jitterNs = Math.round(options.jitterNs ?? 0);
    this.nsPerByte = 8e9 / (options.bitsPerSecond ?? Infinity);
  }

  /** How many of `count` packets this call moves. Two calls in a row never both move none. */
  shorten(count: number): number {
    if (count === 0 || !this.short.strikes()) return count;
    const moved = Math.max(this.short.below(count), Number(this.movedNone));
    this.movedNone = moved === 0;
    const { clock } = this.context.odp;
    clock.wakeAt(clock.now());
    return moved;
  }

  /** Takes the first `count` packets of `burst`, for which `line` has room. */
  admit(line: FaultLine, burst: Burst, count: number, now: number, linkUp: boolean): void {
    for (let i = 0; i < count; i++) {
      const packet = burst.handles[i] as Packet;
      if (!linkUp) this.drop('link-down', packet);
      else if (this.loss.strikes()) this.drop('fault-loss', packet);
      else this.pass(line, packet, now);
    }
  }

  /** Lets a packet go that no other has come to overtake. */
  releaseOvertaken(line: FaultLine, now: number): void {
    const { overtaken } = line;
    line.overtaken = undefined;
    if (overtaken !== undefined) this.enter(line, overtaken, now);
  }

  dropAll(line: FaultLine, reason: string): void {
    this.releaseOvertaken(line, 0);
    while (line.length > 0) this.drop(reason, line.shift());
  }

  private drop(reason: string, packet: Packet): void {
    if (this.isInput) this.context.dropInput(reason, packet);
    else this.context.dropOutput(reason, packet);
  }

  private pass(line: FaultLine, intact: Packet, now: number): void {
    const packet = this.corrupt.strikes() ? this.flipBit(intact) : intact;
    const copy = this.duplicate.strikes() ? this.copyOf(packet) : undefined;
    if (this.reorder.strikes() && line.overtaken === undefined) {
      line.overtaken = packet;
    } else {
      this.enter(line, packet, now);
      this.releaseOvertaken(line, now);
    }
    if (copy === undefined) return;
    this.context.created(1);
    this.enter(line, copy, now);
  }

  private flipBit(packet: Packet): Packet {
    const { packets } = this;
    const bit = this.corrupt.below(8 * packets.len(packet));
    // Shared bytes are another packet's too.
    const own = packets.isShared(packet) ? this.copyOf(packet) : packet;
    if (own === undefined || packets.len(own) === 0) return packet;
    if (own !== packet) packets.free(packet);
    packets.writeU8(own, bit >> 3, packets.readU8(own, bit >> 3) ^ (1 << (bit & 7)));
    return own;
  }

  private copyOf(packet: Packet): Packet | undefined {
    const copy = this.packets.copy(packet);
    if (copy !== undefined || this.warnedOfPool) return copy;
    this.warnedOfPool = true;
    this.context.odp.warnings.push(
      `${this.context.name}: faults that needed a copy were skipped while the pool was empty`,
    );
    return undefined;
  }

  private enter(line: FaultLine, packet: Packet, now: number): void {
    const { packets, delayNs, jitterNs, nsPerByte } = this;
    if (jitterNs === 0 && nsPerByte === 0) {
      if (delayNs > 0) packets.addTime(packet, delayNs);
      return line.push(packet, now + delayNs);
    }
    const sendingNs = nsPerByte * packets.wireLen(packet);
    const latencyNs = delayNs + this.jitter.below(jitterNs + 1);
    line.push(packet, this.byClock.arrival(now, sendingNs, latencyNs));
    const head = packets.descriptor(packet);
    const nanos = packets.words[head + Field.Nanos];
    if (nanos === Unset.Time) return;
    const seconds = packets.words[head + Field.Seconds] >>> 0;
    if (Number.isNaN(this.firstSeconds)) this.firstSeconds = seconds;
    const offered = (seconds - this.firstSeconds) * 1e9 + nanos;
    packets.setTime(packet, this.firstSeconds, Math.round(this.byTimestamp.arrival(offered, sendingNs, latencyNs)));
  }
}
