import { Limit } from '../base/memory-map.js';
import { integerIn, knownKeys } from '../base/validate.js';
import { Kind } from './layout.js';

export interface PoolParams {
  /** How many packets of up to `len` bytes the pool can have out at once. A longer one takes the room of several. */
  num: number;
  /** Default 1536. */
  len?: number;
  /** Bytes in a segment. Default: `len`, so that such a packet is in one piece. */
  segLen?: number;
  /** The longest packet. Default: the most that `capabilities.maxLen` allows. */
  maxLen?: number;
  /** Room in front of a new packet. Default 128. */
  headroom?: number;
  /** Bytes of user area with each packet. Default 0. */
  userAreaSize?: number;
  /** Free segments that each thread may keep to itself. Default: 256, or an eighth of a small pool. */
  cacheSize?: number;
}

/** A pool's parameters with the defaults filled in. */
export interface PoolShape extends Required<PoolParams> {
  kind: Kind;
  /** Descriptors in the pool. */
  segments: number;
}

export const POOL_CAPABILITIES = Object.freeze({
  maxPools: Limit.Pools as number,
  maxNum: Limit.Descriptors - 1,
  maxLen: 1 << 19,
  /** A packet's Ethernet header is then always in its first segment. */
  minSegLen: 32,
  maxHeadroom: 4096,
  maxUserAreaSize: 2048,
  maxCacheSize: 1024,
});

export function packetPoolShape(params: PoolParams): PoolShape {
  knownKeys('a pool', params, ['num', 'len', 'segLen', 'maxLen', 'headroom', 'userAreaSize', 'cacheSize']);
  const limits = POOL_CAPABILITIES;
  const num = integerIn('num', params.num, 1, limits.maxNum);
  const len = integerIn('len', params.len ?? 1536, 1, limits.maxLen);
  const segLen = Math.max(integerIn('segLen', params.segLen ?? len, 1, limits.maxLen), limits.minSegLen);
  const segments = num * Math.ceil(len / segLen);
  return {
    kind: Kind.Packet,
    num,
    len,
    segLen,
    segments,
    maxLen: integerIn('maxLen', params.maxLen ?? limits.maxLen, len, limits.maxLen),
    headroom: integerIn('headroom', params.headroom ?? 128, 0, limits.maxHeadroom),
    userAreaSize: integerIn('userAreaSize', params.userAreaSize ?? 0, 0, limits.maxUserAreaSize),
    cacheSize: integerIn('cacheSize', params.cacheSize ?? Math.min(256, segments >> 3), 0, limits.maxCacheSize),
  };
}
