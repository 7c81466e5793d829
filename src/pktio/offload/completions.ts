import { OdpError } from '../../base/errors.js';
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
  constructor(private readonly port: Port) {}

  /** Fills in `receipt` from the packet. Returns false if no completion event is to be had now. */
  prepare(receipt: Receipt, packet: Packet, requests: number): boolean {
    receipt.requests = requests & (Request.Completion | Request.Timestamp | Request.Stats);
    if (receipt.requests === 0) return true;
    const { packet: packets, event: events, allocator, queue, deliveries } = this.port.runtime;
    const { words } = packets;
    const head = packets.descriptor(packet);
    receipt.target = words[head + Option.Completion];
    receipt.stats = packets.protoStats(packet);
    receipt.adjust0 = words[head + Option.Adjust0];
    receipt.adjust1 = words[head + Option.Adjust1];
    if (requests & Request.CompletionPoll) this.port.completionFlag(receipt.target);
    if ((requests & Request.CompletionEvent) === 0) return true;
    const destination = queue.table.get(receipt.target);
    if (destination === undefined) throw new OdpError('BAD_STATE', "the packet's completion queue was destroyed");
    deliveries.checkDestination(destination);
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
    if ((requests & Request.CompletionEvent) === 0) return;
    if (runtime.queue.table.get(target) === undefined) runtime.event.free(event);
    else runtime.deliveries.deliver(target, runtime.deliveries.take(event));
  }

  private setFlag(id: number, value: number): void {
    Atomics.store(this.port.runtime.thread.memory.bytes, this.port.completionFlag(id), value);
  }
}
