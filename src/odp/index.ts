export type { Alarm } from './alarms.js';
export { Barrier } from './barrier.js';
export type { Clock } from './clock.js';
export type { DropCounts } from './drops.js';
export type { Queue } from './queue.js';
export type { Aggregator } from './queue-aggregator.js';
export type { AggregatorParams, QueueInfo, QueueOpMode, QueueParams } from './queue-params.js';
export type { SchedulerConfig, SchedulerLimits } from './scheduler-config.js';
export type { GroupParams, ScheduleGroup } from './scheduler-groups.js';
export { SpinLock, TicketLock } from './locks.js';
export type { SharedBlock } from './shm.js';
export type {
  DmaCompletionMode,
  DmaParams,
  DmaResult,
  DmaSegment,
  DmaStart,
  DmaTargetSegment,
  DmaTransfer,
  DmaTransferId,
} from './dma-params.js';
export type { Dma } from './dma-session.js';
export type { Timer } from './timer-events.js';
export type { PeriodicTimerParams, TimerPoolParams } from './timer-params.js';
export type { TimerPool } from './timer-pool.js';
export type { TimerResult } from './timer-single.js';
