import { FixedEvents } from '../pools/fixed-events.js';
import type { Timeout } from '../pools/handles.js';
import { Kind } from '../pools/layout.js';
import type { Runtime } from './runtime.js';

/** `odp.timeout`: the events that tell which timer expired, and when. */
export class Timeouts extends FixedEvents<Timeout> {
  /** @internal */
  constructor(runtime: Runtime) {
    super(runtime.allocator);
  }

  /** @internal */
  protected kindNear(): Kind {
    return Kind.Timeout;
  }

  /** @internal */
  protected details(timeout: Timeout): Record<string, number> {
    return { userValue: this.userValue(timeout) };
  }
}
