import { OdpError } from '../base/errors.js';
import { Ring } from '../base/ring.js';
import { describe } from '../base/text.js';
import type { Burst } from '../pools/burst.js';
import { validDescriptor } from '../pools/descriptors.js';
import { EventRing } from '../pools/event-ring.js';
import type { Event } from '../pools/handles.js';
import type { QueueParams } from './queue-params.js';
import type { Runtime } from './runtime.js';

/** @internal */
export interface QueueSettings {
  name: string;
  params: Required<QueueParams>;
  ring: number;
  /** Address of `QUEUE_STATE_BYTES` for the scheduler. */
  state: number;
}

/** @internal */
export const QUEUE_STATE_BYTES = 64;

/** @internal The port behind an input event queue, polled whenever the queue is empty. */
export interface EventSource {
  poll(burst: Burst<Event>, max: number): number;
}

/** @internal The port behind an output event queue, which transmits on the spot. */
export interface EventSink {
  accept(burst: Burst<Event>, count: number): number;
}

/** A bounded FIFO of events that any thread may use. It owns the events in it. */
export class Queue {
  readonly name: string;
  /** The parameters in force, with the defaults filled in. */
  readonly params: Readonly<Required<QueueParams>>;
  /** Yours to use. Each thread has its own. */
  context: unknown = undefined;
  /** @internal */
  readonly index: number;
  /** @internal */
  readonly state: number;
  /** @internal */
  source: EventSource | undefined = undefined;
  /** @internal */
  sink: EventSink | undefined = undefined;
  private readonly runtime: Runtime;
  private readonly events: EventRing;
  private readonly place: string;

  /** @internal */
  constructor(runtime: Runtime, index: number, settings: QueueSettings) {
    this.runtime = runtime;
    this.index = index;
    this.name = settings.name;
    this.params = Object.freeze(settings.params);
    this.state = settings.state;
    this.events = new EventRing(runtime.allocator, new Ring(runtime.thread, settings.ring));
    this.place = `queue ${settings.name}`;
  }

  /** How many events are in it. */
  get length(): number {
    return this.events.length;
  }

  toU64(): bigint {
    return BigInt(this.index + 1);
  }

  /** False if the queue is full; the event is then still the caller's. */
  enqueue(event: Event): boolean {
    const { single } = this.runtime.queue;
    validDescriptor(this.runtime.allocator.words, event);
    single.handles[0] = event;
    return this.enqueueBurst(single, 1) === 1;
  }

  /** Takes the first events of `burst` and returns how many. The rest stay with the caller. */
  enqueueBurst(burst: Burst<Event>, count: number): number {
    this.checkCall(burst, count);
    return this.sink === undefined ? this.events.push(burst, 0, count) : this.sink.accept(burst, count);
  }

  dequeue(): Event | undefined {
    const { single } = this.runtime.queue;
    return this.dequeueBurst(single, 1) === 1 ? single.get(0) : undefined;
  }

  /** Moves up to `max` events to `burst`, and returns how many. They are now the caller's. */
  dequeueBurst(burst: Burst<Event>, max: number): number {
    this.checkCall(burst, max);
    if (this.params.type === 'sched') throw this.misuse('is scheduled: its events come from odp.scheduler');
    if (this.sink !== undefined) throw this.misuse("is a port's output and cannot be dequeued");
    this.runtime.clock.runDue();
    return this.take(burst, max);
  }

  print(): string {
    return describe(this.place, { index: this.index, ...this.params, length: this.length });
  }

  /** Throws unless the queue is empty. */
  destroy(): void {
    this.checkExists();
    if (this.source ?? this.sink) throw this.misuse('belongs to a port, and goes when that is closed');
    if (this.length > 0) throw new OdpError('IN_USE', `cannot destroy ${this.place}: it has ${this.length} events`);
    this.runtime.queue.table.remove(this.index);
    this.events.ring.destroy();
    this.runtime.thread.memory.free(this.state, QUEUE_STATE_BYTES);
  }

  /** @internal Dequeues from a queue of any type. */
  take(burst: Burst<Event>, max: number): number {
    let count = this.length > 0 ? this.events.pop(burst, max) : 0;
    if (count === 0 && this.source !== undefined) count = this.source.poll(burst, max);
    if (count > 0) this.runtime.observers.seen('queue', this.place, burst, count);
    return count;
  }

  private checkCall(burst: Burst<Event>, count: number): void {
    burst.check(this.runtime.thread.memory, count);
    this.checkExists();
  }

  private checkExists(): void {
    if (this.runtime.queue.table.get(this.index) !== this) throw this.misuse('was destroyed');
  }

  private misuse(problem: string): OdpError {
    return new OdpError('BAD_STATE', `${this.place} ${problem}`);
  }
}
