import { integerIn, knownKeys, oneOf } from '../base/validate.js';

export interface QueueParams {
  /** A `plain` queue (the default) is dequeued directly, and a `sched` one through the scheduler. */
  type?: 'plain' | 'sched';
  /** The least that it must hold. Default 4096. */
  size?: number;
  /** A larger number is served first: 0 to 7, default 3. */
  priority?: number;
  /** How threads share a scheduled queue. Default `parallel`. */
  sync?: 'parallel' | 'atomic' | 'ordered';
}

export const QUEUE_CAPABILITIES = Object.freeze({ maxQueues: 2048, maxSize: 1 << 20, maxPriority: 7 });

export function resolveQueueParams(params: QueueParams): Required<QueueParams> {
  knownKeys('a queue', params, ['type', 'size', 'priority', 'sync']);
  return {
    type: oneOf('type', params.type ?? 'plain', ['plain', 'sched']),
    size: integerIn('size', params.size ?? 4096, 1, QUEUE_CAPABILITIES.maxSize),
    priority: integerIn('priority', params.priority ?? 3, 0, QUEUE_CAPABILITIES.maxPriority),
    sync: oneOf('sync', params.sync ?? 'parallel', ['parallel', 'atomic', 'ordered']),
  };
}
