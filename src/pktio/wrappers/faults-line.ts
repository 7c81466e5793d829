import type { Burst } from '../../pools/burst.js';
import type { Packet } from '../../pools/handles.js';

const enum Line {
  /** A full line takes no more, which leaves most of a default pool to others. */
  Packets = 4096,
  /** The last packet admitted may bring a copy of itself, and free one that waited. */
  Slots = 2 * Packets,
  Mask = Slots - 1,
}

/** The packets on their way through one queue's faults, in order, each with the time at which it may leave. */
export class FaultLine {
  length = 0;
  /** How many of the first were made due before their time. */
  flushed = 0;
  /** A packet that waits to be overtaken. It is not among the `length`. */
  overtaken: Packet | undefined = undefined;
  private readonly packets = new Int32Array(Line.Slots);
  private readonly dueTimes = new Float64Array(Line.Slots);
  private first = 0;

  get held(): number {
    return this.overtaken === undefined ? this.length : this.length + 1;
  }

  /** How many more packets may be admitted, each with its copy. */
  get room(): number {
    return Math.max(0, (Line.Packets - this.length) >> 1);
  }

  get nextDue(): number {
    return this.length > 0 ? this.dueTimes[this.first] : Infinity;
  }

  push(packet: Packet, due: number): void {
    const slot = (this.first + this.length++) & Line.Mask;
    this.packets[slot] = packet;
    this.dueTimes[slot] = due;
  }

  /** Copies the first packets that are due to `burst`, and returns how many. They stay in the line. */
  peekDue(burst: Burst, max: number, now: number): number {
    const limit = Math.min(max, this.length);
    let count = 0;
    for (let slot = this.first; count < limit && this.dueTimes[slot] <= now; slot = (slot + 1) & Line.Mask) {
      burst.handles[count++] = this.packets[slot];
    }
    return count;
  }

  skip(count: number): void {
    this.first = (this.first + count) & Line.Mask;
    this.length -= count;
    this.flushed = Math.max(0, this.flushed - count);
  }

  shift(): Packet {
    const packet = this.packets[this.first] as Packet;
    this.skip(1);
    return packet;
  }

  makeAllDue(): void {
    this.dueTimes.fill(0);
    this.flushed = this.length;
  }
}
