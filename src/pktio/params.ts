import { OdpError } from '../base/errors.js';
import { integerIn, knownKeys, oneOf } from '../base/validate.js';
import { QUEUE_CAPABILITIES, type QueueParams, resolveQueueParams } from '../odp/queue-params.js';
import type { DriverCapabilities, Wrapper } from './driver.js';
import { hashBits, type HashFields } from './flow-hash.js';

export type InMode = 'direct' | 'sched' | 'queue' | 'disabled';
export type OutMode = 'direct' | 'queue' | 'disabled';

export interface PktioParams {
  /** Default `direct`. */
  inMode?: InMode;
  /** Default `direct`. */
  outMode?: OutMode;
  /** Keys for the driver beside those in the name, for values that have a colon. */
  keys?: Record<string, string>;
  /** Applied in order, so the first is nearest the device. */
  wrappers?: readonly Wrapper[];
}

/** In the order of the parser's `Layer`. */
export const PARSER_LAYERS = ['none', 'l2', 'l3', 'l4', 'all'] as const;

export interface PktioConfig {
  /** How deep received packets are parsed. Default `all`. */
  parser?: (typeof PARSER_LAYERS)[number];
}

export interface InQueueParams {
  /** Default 1. */
  num?: number;
  /** Frames that the device holds for each queue. Default 4096. */
  size?: number;
  /** For the event queues of the `sched` and `queue` modes. */
  queue?: Omit<QueueParams, 'type'>;
  /** Spreads flows over the queues, by these fields or, for `true`, by all. Default false. */
  hash?: boolean | HashFields;
  /** Hands packets to the classifier, which chooses their queues. `num` is then ignored. Default false. */
  classifier?: boolean;
}

export interface OutQueueParams {
  /** Default 1. */
  num?: number;
}

export function resolveModes(params: PktioParams): { inMode: InMode; outMode: OutMode } {
  knownKeys('a port', params, ['inMode', 'outMode', 'keys', 'wrappers']);
  return {
    inMode: oneOf('inMode', params.inMode ?? 'direct', ['direct', 'sched', 'queue', 'disabled']),
    outMode: oneOf('outMode', params.outMode ?? 'direct', ['direct', 'queue', 'disabled']),
  };
}

export function resolveConfig(config: PktioConfig): Required<PktioConfig> {
  knownKeys("a port's configuration", config, ['parser']);
  return { parser: oneOf('parser', config.parser ?? 'all', PARSER_LAYERS) };
}

export function resolveInQueueParams(
  params: InQueueParams,
  mode: InMode,
  limits: DriverCapabilities,
): Required<InQueueParams> {
  knownKeys('input queues', params, ['num', 'size', 'queue', 'hash', 'classifier']);
  const { hash = false, classifier = false } = params;
  if (hashBits(hash) !== 0 && classifier) {
    throw new OdpError('BAD_ARGUMENT', 'input queues take hash or classifier, not both: a class has its own hashing');
  }
  if (classifier && mode === 'direct') {
    throw new OdpError('BAD_ARGUMENT', 'the classifier needs inMode sched or queue, got direct');
  }
  return {
    num: classifier ? 1 : integerIn('the number of input queues', params.num ?? 1, 1, limits.maxInputQueues),
    size: integerIn("an input queue's size", params.size ?? 4096, 1, QUEUE_CAPABILITIES.maxSize),
    queue: resolveQueueParams(params.queue ?? {}),
    hash,
    classifier,
  };
}

export function resolveOutQueueParams(params: OutQueueParams, limits: DriverCapabilities): Required<OutQueueParams> {
  knownKeys('output queues', params, ['num']);
  return { num: integerIn('the number of output queues', params.num ?? 1, 1, limits.maxOutputQueues) };
}
