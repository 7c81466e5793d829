import { checkDuration } from '../../odp/clock.js';
import type { Burst } from '../../pools/burst.js';
import type { Driver, DriverContext, Wrapper } from '../driver.js';
import { DriverWrapper } from './wrapper.js';

class LinkDelay extends DriverWrapper {
  private readonly upAt: number;

  constructor(
    inner: Driver,
    private readonly context: DriverContext,
    delayNs: number,
  ) {
    super(inner);
    this.upAt = context.odp.clock.now() + delayNs;
  }

  override get linkUp(): boolean {
    return !this.isComingUp() && super.linkUp;
  }

  override recv(queue: number, burst: Burst, max: number): number {
    return this.isComingUp() ? 0 : this.inner.recv(queue, burst, max);
  }

  override send(queue: number, burst: Burst, count: number): number {
    if (!this.isComingUp()) return this.inner.send(queue, burst, count);
    for (let i = 0; i < count; i++) this.context.dropOutput('link-down', burst.get(i));
    return count;
  }

  private isComingUp(): boolean {
    const { clock } = this.context.odp;
    if (clock.now() >= this.upAt) return false;
    clock.wakeAt(this.upAt);
    return true;
  }
}

/** The link comes up `delayNs` after the port is opened. What is sent before then is dropped as `link-down`. */
export function linkDelay(delayNs: number): Wrapper {
  checkDuration('a link delay', delayNs);
  return (driver, context) => new LinkDelay(driver, context, delayNs);
}
