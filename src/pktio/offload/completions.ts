import { OdpError } from '../../base/errors.js';
import type { Queue } from '../../odp/queue.js';
import type { Burst } from '../../pools/burst.js';
import type { Event, Packet } from '../../pools/handles.js';
import { Field } from '../../pools/layout.js';
import type { ProtoStats } from '../../pools/proto-stats.js';
import { Option, Request } from '../../pools/transmit-options.js';
import type { Port } from '../port.js';
import { PortState } from '../port-state.js';

/** What is to happen once a frame has left or was dropped, noted while its packet can still be read. */
export class Receipt {
  requests = 0;
  event = 0 as Event;
  /** The index of the event's queue, or the id to be polled. */
  target = 0;
  stats: ProtoStats | undefined = undefined;
  adjust0 = 0;
  adjust1 = 0;

  /** All the segments of a packet are counted, and the last one completes it. */
  copy(from: Receipt, isLast: boolean): void {
    this.requests = isLast ? from.requests : from.requests & Request.Stats;
    if (this.requests === 0) return;
    this.event = from.event;
    this.target = from.target;
    this.stats = from.stats;
    this.adjust0 = from.adjust0;
    this.adjust1 = from.adjust1;
  }
}

/** Tells senders what became of their packets: completions, transmit timestamps and protocol statistics. */
export class Completions {
  /** Events whose queues were full. They are offered again, in order, whenever the port is used. */
  private readonly undelivered: { event: Event; queue: number }[] = [];

  constructor(
    private readonly port: Port,
    private readonly single: Burst<Event>,
  ) {}

  get areWaiting(): boolean {
    return this.undelivered.length > 0;
  }

  /** Fills in `receipt` from the packet. Returns false if no completion event is to be had now. */
  prepare(receipt: Receipt, packet: Packet, requests: number): boolean {
    receipt.requests = requests & (Request.Completion | Request.Timestamp | Request.Stats);
    if (receipt.requests === 0) return true;
    const { packet: packets, event: events, allocator } = this.port.runtime;
    const { words } = packets;
    const head = packets.descriptor(packet);
    receipt.target = words[head + Option.Completion];
    receipt.stats = packets.protoStats(packet);
    receipt.adjust0 = words[head + Option.Adjust0];
    receipt.adjust1 = words[head + Option.Adjust1];
    if (requests & Request.CompletionPoll) this.port.completionFlag(receipt.target);
    if ((requests & Request.CompletionEvent) === 0) return true;
    if (!this.queueAt(receipt.target)) throw new OdpError('BAD_STATE', "the packet's completion queue was destroyed");
    const event = allocator.alloc(this.port.ownPool('tx-completions'), 0);
    if (event === 0) return false;
    receipt.event = words[event + Field.Handle] as Event;
    events.setUserValue(receipt.event, packets.userValue(packet));
    return true;
  }

  /** The packet was not taken after all. */
  cancel(receipt: Receipt): void {
    if (receipt.requests & Request.CompletionEvent) this.port.runtime.event.free(receipt.event);
  }

  /** The packet was taken. */
  begin(receipt: Receipt): void {
    if (receipt.requests & Request.CompletionPoll) this.setFlag(receipt.target, 0);
  }

  finish(receipt: Receipt, len: number, wasSent: boolean): void {
    const { requests, event, target } = receipt;
    const { state, runtime } = this.port;
    if (requests & Request.Stats) receipt.stats?.count(wasSent, len + receipt.adjust0, len + receipt.adjust1);
    if (requests & Request.Timestamp && wasSent) state[PortState.SentAt] = runtime.clock.now() + 1;
    if (requests & Request.CompletionPoll) this.setFlag(target, 1);
    if (requests & Request.CompletionEvent && (this.isBlocked(target) || !this.deliver(event, target))) {
      this.undelivered.push({ event, queue: target });
    }
  }

  retry(): void {
    if (!this.areWaiting) return;
    for (const waiting of this.undelivered.splice(0)) {
      if (this.isBlocked(waiting.queue) || !this.deliver(waiting.event, waiting.queue)) this.undelivered.push(waiting);
    }
  }

  abandon(): void {
    const { runtime, settings } = this.port;
    const lost = this.undelivered.splice(0);
    for (const { event } of lost) runtime.event.free(event);
    if (lost.length > 0) runtime.warnings.push(`${settings.name}: ${lost.length} completion events found no room`);
  }

  private isBlocked(queue: number): boolean {
    for (let i = 0; i < this.undelivered.length; i++) if (this.undelivered[i].queue === queue) return true;
    return false;
  }

  private deliver(event: Event, index: number): boolean {
    this.single.handles[0] = event;
    return this.queueAt(index)?.put(this.single, 1) === 1;
  }

  private queueAt(index: number): Queue | undefined {
    return this.port.runtime.queue.table.get(index);
  }

  private setFlag(id: number, value: number): void {
    Atomics.store(this.port.runtime.thread.memory.bytes, this.port.completionFlag(id), value);
  }
}
