export type { Alarm } from './alarms.js';
export { Barrier } from './barrier.js';
export type { Clock } from './clock.js';
export type { DropCounts } from './drops.js';
export type { Queue } from './queue.js';
export type { QueueParams } from './queue-params.js';
export { SpinLock, TicketLock } from './locks.js';
export type { SharedBlock } from './shm.js';
