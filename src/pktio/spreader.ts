import type { Burst } from '../pools/burst.js';
import type { EventRing } from '../pools/event-ring.js';
import type { DriverContext } from './driver.js';
import { FlowHash } from './flow-hash.js';

/** Packets are sorted this many at a time, so that each ring gets one push for all of its share. */
const ROUND = 64;

/** Deals packets to several rings by their flow hash. The packets of a flow keep their order. */
export class Spreader {
  private readonly hash: FlowHash;
  /** `ROUND` places for each ring. */
  private readonly sorted: Burst;
  private readonly counts: Int32Array;
  private readonly room: Int32Array;

  /** `bits` comes from `hashBits`. */
  constructor(
    private readonly context: DriverContext,
    private readonly rings: readonly EventRing[],
    bits: number,
  ) {
    this.hash = new FlowHash(context.odp.packet, bits);
    this.sorted = context.odp.packet.burst(ROUND * rings.length);
    this.counts = new Int32Array(rings.length);
    this.room = new Int32Array(rings.length);
  }

  /** Takes the packets of `burst` up to the first whose ring is full, and returns how many. */
  push(burst: Burst, count: number): number {
    let taken = 0;
    while (taken < count) {
      const end = Math.min(count, taken + ROUND);
      taken = this.sort(burst, taken, end);
      this.deliver();
      if (taken < end) break;
    }
    return taken;
  }

  destroy(): void {
    this.sorted.destroy();
  }

  private sort(burst: Burst, from: number, to: number): number {
    const { rings, counts, room } = this;
    const sorted = this.sorted.handles;
    for (let i = 0; i < rings.length; i++) {
      counts[i] = 0;
      room[i] = rings[i].ring.capacity - rings[i].length;
    }
    for (let i = from; i < to; i++) {
      const ring = this.hash.queueOf(burst.get(i), rings.length);
      if (counts[ring] >= room[ring]) return i;
      sorted[ring * ROUND + counts[ring]++] = burst.handles[i];
    }
    return to;
  }

  private deliver(): void {
    const { rings, counts, sorted } = this;
    for (let ring = 0; ring < rings.length; ring++) {
      if (counts[ring] === 0) continue;
      const end = ring * ROUND + counts[ring];
      // Only another thread that took the same room can leave any over.
      for (let i = ring * ROUND + rings[ring].push(sorted, ring * ROUND, end); i < end; i++) {
        this.context.dropOutput('queue-full', sorted.get(i));
      }
    }
  }
}
