import type { Runtime } from '../odp/runtime.js';
import type { Pktios } from '../pktio/pktios.js';
import type { Pipeline, PipelineOptions } from './pipeline.js';

/** An instance, as one thread sees it. Instances share nothing. */
export interface Odp extends Runtime {
  readonly pktio: Pktios;
  /** Joins started ports and stages into a pipeline. */
  pipeline(options: PipelineOptions): Pipeline;
  /** Stops and closes the ports that are still open. Then throws if any packets were never freed. */
  close(): void;
}
