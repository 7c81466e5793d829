import type { Ring } from '../base/ring.js';
import type { Allocator } from './allocator.js';
import type { Burst } from './burst.js';
import { descriptorOf, validDescriptor } from './descriptors.js';
import type { Event } from './handles.js';
import { Field } from './layout.js';

/** A ring that owns the events in it. In checked mode their handles are invalid until they come out again. */
export class EventRing {
  private readonly checked: boolean;

  constructor(
    private readonly allocator: Allocator,
    readonly ring: Ring,
  ) {
    this.checked = allocator.checker !== undefined;
  }

  get length(): number {
    return this.ring.length;
  }

  /** Takes as many of `burst[from..to)` as fit, and returns how many. */
  push(burst: Burst<Event>, from: number, to: number): number {
    if (!this.checked) return this.ring.push(burst.address + from * 4, to - from);
    let claimed = from;
    let pushed = 0;
    try {
      // Claiming one at a time catches a handle that is in the burst twice.
      for (; claimed < to; claimed++) {
        const event = burst.get(claimed);
        this.allocator.words[validDescriptor(this.allocator.words, event) + Field.Handle] = ~event;
      }
      pushed = this.ring.push(burst.address + from * 4, to - from);
      return pushed;
    } finally {
      this.restoreHandles(burst, from + pushed, claimed);
    }
  }

  pop(burst: Burst<Event>, max: number): number {
    const count = this.ring.pop(burst.address, max);
    if (this.checked) this.restoreHandles(burst, 0, count);
    return count;
  }

  private restoreHandles({ handles }: Burst<Event>, from: number, to: number): void {
    for (let i = from; i < to; i++) this.allocator.words[descriptorOf(handles[i]) + Field.Handle] = handles[i];
  }
}
