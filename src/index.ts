export { createOdp, type OdpOptions } from './instance.js';

export { type ErrorCode, OdpError } from './base/errors.js';
/** @internal The apps read numbers and print text as the library does. */
export { badArgument, oneOf, parseDecimal, parseInteger } from './base/validate.js';
/** @internal */
export { plainText } from './base/text.js';
/** @internal */
export { ioError } from './base/errors.js';

export * from './proto/index.js';

export type { Burst } from './pools/burst.js';
export type { EventType } from './pools/events.js';
export type { Event, Packet } from './pools/handles.js';
export type { Pool, PoolStats } from './pools/pool.js';
export type { PoolParams } from './pools/pool-params.js';

export type { Alarm } from './odp/alarms.js';
export { Barrier } from './odp/barrier.js';
export type { Clock } from './odp/clock.js';
export type { DropCounts } from './odp/drops.js';
export type { Queue } from './odp/queue.js';
export type { QueueParams } from './odp/queue-params.js';

export * from './pktio/index.js';
export * from './pktio/capture/index.js';

export { loadStage } from './pipeline/load-stage.js';
export type { Odp } from './pipeline/odp.js';
export type { Pipeline, PipelineOptions } from './pipeline/pipeline.js';
export type { PipelineReport, PortReport } from './pipeline/report.js';
export type { RunOptions, RunResult } from './pipeline/run.js';
export type { Stage, StageContext, StageFactory } from './pipeline/stage.js';
export { type MacRewrite, macRewrite } from './pipeline/stages/mac-rewrite.js';
