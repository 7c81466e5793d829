import { Root } from '../base/memory.js';
import { Ring } from '../base/ring.js';
import { SharedTable } from '../base/shared-table.js';
import { badArgument } from '../base/validate.js';
import { Burst } from '../pools/burst.js';
import type { Event } from '../pools/handles.js';
import { Queue, QUEUE_STATE_BYTES, type QueueSettings } from './queue.js';
import { QUEUE_CAPABILITIES, type QueueParams, resolveQueueParams } from './queue-params.js';
import type { Runtime } from './runtime.js';

/** `odp.queue` */
export class Queues {
  readonly capabilities = QUEUE_CAPABILITIES;
  /** @internal */
  readonly table: SharedTable<QueueSettings, Queue>;
  /** @internal Serves the calls that move one event. */
  readonly single: Burst<Event>;
  private readonly runtime: Runtime;

  /** @internal */
  constructor(runtime: Runtime) {
    const { memory } = runtime.thread;
    const build = (settings: QueueSettings, index: number) => new Queue(runtime, index, settings);
    this.runtime = runtime;
    this.table = new SharedTable(memory, Root.QueueTable, QUEUE_CAPABILITIES.maxQueues, 'queues', build);
    this.single = new Burst(memory, 1);
  }

  /** Names need not be unique. */
  create(name: string, given: QueueParams = {}): Queue {
    if (typeof name !== 'string') throw badArgument("a queue's name", 'a string', name);
    const { memory } = this.runtime.thread;
    const params = resolveQueueParams(given);
    return this.table.add(() => ({
      name,
      params,
      ring: Ring.allocate(memory, params.size),
      state: memory.alloc(QUEUE_STATE_BYTES, 'a queue'),
    }));
  }

  lookup(name: string): Queue | undefined {
    return this.all().find((queue) => queue.name === name);
  }

  all(): Queue[] {
    return this.table.all();
  }
}
