import type { Runtime } from '../odp/runtime.js';
import { SyncContext } from '../odp/scheduler-context.js';
import type { Burst } from '../pools/burst.js';
import type { Packet } from '../pools/handles.js';
import type { Outlet } from './outlet.js';
import { PacketFifo } from './packet-fifo.js';

/** What one context has yet to send: packets, each followed by its output. */
interface Parcel {
  context: SyncContext;
  packets: PacketFifo;
}

/**
 * Carries the order of atomic and ordered queues through to the ports when there are several workers. Output that is
 * ahead of its turn, or finds its port full, is parked with its context still open, and the worker goes on to other work.
 */
export class OrderKeeper {
  private current: Parcel;
  private readonly parked: Parcel[] = [];
  private readonly spare: Parcel[] = [];
  private readonly burst: Burst;

  constructor(
    private readonly runtime: Runtime,
    private readonly outlets: readonly Outlet[],
    burstSize: number,
  ) {
    this.current = this.emptyParcel();
    this.burst = runtime.packet.burst(burstSize);
    for (const outlet of outlets) outlet.keeper = this;
  }

  get length(): number {
    return this.parked.reduce((total, { packets }) => total + packets.length / 2, 0);
  }

  /** One that parked packets are bound for. */
  get awaitedOutlet(): Outlet | undefined {
    return this.parked.length > 0 ? this.outlets[this.parked[0].packets.peek(1)] : undefined;
  }

  /** Takes all the packets if the thread has a context, and otherwise none. */
  send(outlet: Outlet, burst: Burst, count: number): boolean {
    const { context } = this.runtime.scheduler;
    if (context.queue === undefined) return false;
    const { packets } = this.current;
    const mayGo = packets.length === 0 && outlet.backlog.length === 0 && context.isFirst;
    const sent = mayGo ? outlet.offer(burst, count) : 0;
    const output = sent < count ? this.outlets.indexOf(outlet) : 0;
    for (let i = sent; i < count; i++) {
      packets.push(burst.handles[i]);
      packets.push(output);
    }
    return true;
  }

  /** The burst is through the stages: releases its context, or parks it. */
  endContext(): void {
    const { current } = this;
    if (current.packets.length === 0) return this.runtime.scheduler.release();
    current.context = this.runtime.scheduler.detach(current.context);
    this.parked.push(current);
    this.current = this.spare.pop() ?? this.emptyParcel();
  }

  /** Says whether any parked packet went. */
  retry(): boolean {
    const { parked } = this;
    let moved = false;
    let kept = 0;
    for (let i = 0; i < parked.length; i++) {
      const parcel = parked[i];
      if (parcel.context.isFirst && this.deliver(parcel.packets)) moved = true;
      if (parcel.packets.length > 0) parked[kept++] = parcel;
      else this.retire(parcel);
    }
    while (parked.length > kept) parked.pop();
    return moved;
  }

  abandon(reason: string): void {
    this.endContext();
    for (const parcel of this.parked.splice(0)) {
      for (const { packets } = parcel; packets.length > 0; packets.skip(2)) {
        this.outlets[packets.peek(1)].drop(packets.peek(0) as Packet, reason);
      }
      this.retire(parcel);
    }
  }

  private deliver(packets: PacketFifo): boolean {
    const { burst } = this;
    const before = packets.length;
    while (packets.length > 0) {
      const output = packets.peek(1);
      const most = Math.min(burst.capacity, packets.length >> 1);
      let count = 0;
      for (; count < most && packets.peek(2 * count + 1) === output; count++)
        burst.handles[count] = packets.peek(2 * count);
      const sent = this.outlets[output].backlog.length === 0 ? this.outlets[output].offer(burst, count) : 0;
      if (sent === 0) break;
      packets.skip(2 * sent);
    }
    return packets.length < before;
  }

  private retire(parcel: Parcel): void {
    parcel.context.release();
    this.spare.push(parcel);
  }

  private emptyParcel(): Parcel {
    return { context: new SyncContext(this.runtime.thread.memory.words), packets: new PacketFifo() };
  }
}
