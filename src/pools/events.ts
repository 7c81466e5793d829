import type { Allocator } from './allocator.js';
import { Burst } from './burst.js';
import { descriptorOf, kindOf, validDescriptor } from './descriptors.js';
import type { Event, Packet } from './handles.js';
import { Field, Kind } from './layout.js';
import type { Pool } from './pool.js';

/** In the order of `Kind`. */
const EVENT_TYPES = [
  'packet',
  'buffer',
  'timeout',
  'packet-vector',
  'event-vector',
  'tx-completion',
  'dma-completion',
] as const;

export type EventType = (typeof EVENT_TYPES)[number];

/** `odp.event`: what can be done with an event of any type. */
export class Events {
  private readonly allocator: Allocator;

  /** @internal */
  constructor(allocator: Allocator) {
    this.allocator = allocator;
  }

  burst(capacity: number): Burst<Event> {
    return new Burst(this.allocator.thread.memory, capacity);
  }

  /** Whether the handle is live. */
  isValid(event: Event): boolean {
    return event > 0 && this.allocator.words[descriptorOf(event) + Field.Handle] === event;
  }

  type(event: Event): EventType {
    const { words } = this.allocator;
    return EVENT_TYPES[kindOf(words, validDescriptor(words, event)) - Kind.Packet];
  }

  isPacket(event: Event): event is Packet {
    return this.type(event) === 'packet';
  }

  pool(event: Event): Pool {
    return this.allocator.poolOf(validDescriptor(this.allocator.words, event));
  }

  free(event: Event): void {
    this.allocator.free(event);
  }

  freeBurst(burst: Burst<Event>, count: number): void {
    burst.check(this.allocator.thread.memory, count);
    this.allocator.freeMany(burst.address, count);
  }
}
