import { describe } from '../base/text.js';
import type { Burst } from './burst.js';
import { badHandle, kindOf, validDescriptor } from './descriptors.js';
import { EventCalls } from './event-calls.js';
import { typeOfKind } from './event-types.js';
import type { Event } from './handles.js';
import type { Kind } from './layout.js';
import type { Pool } from './pool.js';

/** The calls of the event types whose size is their pool's. Whoever allocates or dequeues an event owns it. */
export abstract class FixedEvents<T extends Event> extends EventCalls<T> {
  /** Undefined if the pool is empty. */
  alloc(pool: Pool): T | undefined {
    this.allocator.checkPoolOf(this.kindNear(pool?.shape?.kind), pool);
    return this.handleOf(this.allocator.alloc(pool, 0, this.alloc));
  }

  /** Puts up to `count` new events in `burst`, and returns how many. */
  allocBurst(pool: Pool, burst: Burst<T>, count: number): number {
    burst.check(this.memory, count);
    this.allocator.checkPoolOf(this.kindNear(pool?.shape?.kind), pool);
    return this.allocator.allocMany(pool, burst.address, count, 0, this.allocBurst);
  }

  print(event: T): string {
    const pool = this.pool(event);
    return describe(`${pool.type} ${event}`, { pool: pool.name, ...this.details(event) });
  }

  /** @internal */
  descriptor(event: T): number {
    const descriptor = validDescriptor(this.words, event);
    const kind = kindOf(this.words, descriptor);
    if (kind !== this.kindNear(kind)) throw badHandle(this.words, event, typeOfKind(this.kindNear(kind)));
    return descriptor;
  }

  /** @internal `given` if these calls take that kind, and otherwise one that they do. */
  protected abstract kindNear(given: Kind): Kind;

  /** @internal What `print` shows beside the pool. */
  protected abstract details(event: T): Record<string, string | number | boolean>;
}
