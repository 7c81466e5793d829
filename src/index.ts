export { createOdp, type OdpOptions } from './instance.js';

export { type ErrorCode, OdpError } from './base/errors.js';
/** @internal The apps read numbers and print text as the library does. */
export { badArgument, oneOf, parseDecimal, parseInteger } from './base/validate.js';
/** @internal */
export { plainText } from './base/text.js';
/** @internal */
export { ioError } from './base/errors.js';
/** @internal */
export { readListFile } from './base/list-file.js';

export * from './proto/index.js';
export { parsePrefix, type Prefix, PrefixTable, PrefixTableBuilder } from './proto/prefix-table.js';

export * from './pools/index.js';
export * from './odp/index.js';
export * from './pktio/index.js';
export * from './pktio/capture/index.js';
export * from './pktio/classifier/index.js';
export * from './replay/index.js';

export { loadStage } from './pipeline/load-stage.js';
export type { Odp } from './pipeline/odp.js';
export type { Pipeline, PipelineOptions } from './pipeline/pipeline.js';
export type { PipelineReport, PortReport } from './pipeline/report.js';
export type { RunOptions, RunResult } from './pipeline/run.js';
export type { Stage, StageContext, StageFactory } from './pipeline/stage.js';
export { type MacRewrite, macRewrite } from './pipeline/stages/mac-rewrite.js';
export * from './workers/index.js';
