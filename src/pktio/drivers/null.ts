import type { Burst } from '../../pools/burst.js';
import { POOL_CAPABILITIES } from '../../pools/pool-params.js';
import type { Driver, DriverContext, DriverFactory } from '../driver.js';

/** Never receives, and frees all that it is given. */
class NullDriver implements Driver {
  readonly mac = '02:e9:34:80:73:05';
  readonly capabilities = {
    maxInputQueues: 64,
    maxOutputQueues: 64,
    maxLen: { min: POOL_CAPABILITIES.maxLen, max: POOL_CAPABILITIES.maxLen },
  };

  constructor(private readonly context: DriverContext) {}

  recv(): number {
    return 0;
  }

  send(_queue: number, burst: Burst, count: number): number {
    this.context.odp.packet.freeBurst(burst, count);
    return count;
  }

  share(): unknown {
    return {};
  }
}

export const openNull: DriverFactory = (context, request) => {
  request.keys([], 1);
  return new NullDriver(context);
};
