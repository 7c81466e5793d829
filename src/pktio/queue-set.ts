import { Counters } from '../base/counters.js';
import type { Queue } from '../odp/queue.js';
import type { QueueParams } from '../odp/queue-params.js';
import type { Burst } from '../pools/burst.js';
import type { Event } from '../pools/handles.js';
import { InQueue } from './in-queue.js';
import { OutQueue } from './out-queue.js';
import type { Port, QueueRecord } from './port.js';
import { type QueueStats, Stat, sumStats } from './stats.js';

/** A port's queues of one direction and, in the modes that have them, the event queues in front of those. */
export class QueueSet<T extends InQueue | OutQueue> {
  queues: readonly T[] = [];
  eventQueues: readonly Queue[] = [];

  constructor(
    private readonly port: Port,
    private readonly Kind: new (port: Port, index: number, record: QueueRecord) => T,
    private readonly portCounters: Counters,
  ) {}

  /** Replaces the queues with `num` new ones, and returns what `adopt` needs to find them on another thread. */
  create(num: number, eventQueue: QueueParams | undefined): QueueRecord[] {
    const { runtime, settings } = this.port;
    const direction = (this.Kind as unknown) === InQueue ? 'in' : 'out';
    this.destroy();
    const records = Array.from({ length: num }, (_, index) => ({
      counters: Counters.allocate(runtime.thread.memory),
      eventQueue: eventQueue && runtime.queue.create(`${settings.name}-${direction}-${index}`, eventQueue).index,
    }));
    this.adopt(records);
    return records;
  }

  adopt(records: readonly QueueRecord[]): void {
    this.queues = records.map((record, index) => new this.Kind(this.port, index, record));
    this.eventQueues = records.flatMap(({ eventQueue }, index) => {
      if (eventQueue === undefined) return [];
      const queue = this.port.runtime.queue.table.get(eventQueue)!;
      const behind = this.queues[index];
      if (behind instanceof InQueue) queue.source = behind;
      if (behind instanceof OutQueue) queue.sink = behind;
      return [queue];
    });
  }

  stats(): QueueStats {
    return sumStats([this.portCounters, ...this.queues.map((queue) => queue.counters)]);
  }

  resetStats(): void {
    this.portCounters.reset();
    for (const queue of this.queues) queue.counters.reset();
  }

  destroy(): void {
    for (const queue of this.eventQueues) this.destroyEventQueue(queue);
    for (const queue of this.queues) {
      queue.retired = true;
      // The port's totals outlive its queues.
      for (let stat = 0; stat <= Stat.Errors; stat++) this.portCounters.add(stat, queue.counters.read(stat));
      queue.counters.destroy();
    }
    this.queues = [];
    this.eventQueues = [];
  }

  private destroyEventQueue(queue: Queue): void {
    const { event, scheduler } = this.port.runtime;
    const single: Burst<Event> = this.port.runtime.queue.single;
    queue.source = queue.sink = undefined;
    if (scheduler.source === queue) scheduler.release();
    while (queue.take(single, 1) > 0) {
      const left = single.get(0);
      if (event.isPacket(left)) this.port.dropReceived('port-closed', left);
      else event.free(left);
    }
    queue.destroy();
  }
}
