import { badArgument } from '../base/validate.js';
import type { Allocator } from './allocator.js';
import type { Pool } from './pool.js';
import { packetPoolShape, POOL_CAPABILITIES, type PoolParams, type PoolShape } from './pool-params.js';
import { allocateStorage } from './pool-storage.js';

/** `odp.pool` */
export class Pools {
  readonly capabilities = POOL_CAPABILITIES;
  private readonly allocator: Allocator;

  /** @internal */
  constructor(allocator: Allocator) {
    this.allocator = allocator;
  }

  /** Names need not be unique. */
  create(name: string, params: PoolParams): Pool {
    if (typeof name !== 'string') throw badArgument("a pool's name", 'a string', name);
    return this.createShaped(name, packetPoolShape(params));
  }

  lookup(name: string): Pool | undefined {
    return this.all().find((pool) => pool.name === name);
  }

  all(): Pool[] {
    return this.allocator.pools.all();
  }

  /** @internal */
  createShaped(name: string, shape: PoolShape): Pool {
    const { thread, pools, checker } = this.allocator;
    return pools.add((index) => ({ name, shape, storage: allocateStorage(thread, index, shape, !!checker) }));
  }
}
