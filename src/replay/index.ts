export { faults } from '../pktio/wrappers/faults.js';
export type { FaultOptions } from '../pktio/wrappers/faults-options.js';
export { diffCaptures } from './diff.js';
export type { CaptureDiff } from './diff.js';
export type { ChangedPacket, LonePacket, PairedPacket } from './findings.js';
export type { DiffRules } from './rules.js';
export { type DropLog, recordDrops } from './drop-log.js';
export { type TraceEvent, tracePackets } from './trace.js';
/** @internal */
export { type Drop, watchDrops } from './drop-log.js';
/** @internal */
export { GoldenFile } from './golden.js';
/** @internal */
export { Recording } from './recording.js';
