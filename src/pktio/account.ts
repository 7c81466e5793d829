import { DropLedger } from '../odp/drops.js';
import type { Runtime } from '../odp/runtime.js';
import type { Burst } from '../pools/burst.js';
import type { Driver } from './driver.js';
import { DriverWrapper } from './wrappers/wrapper.js';

/** One thread's record of where a port's frames came from and went. */
export class PortAccount {
  /** Frames that the device took in, below any wrappers. */
  received = 0;
  /** Frames that the device put out, below any wrappers. */
  sent = 0;
  /** Packets that wrappers made. */
  created = 0;
  /** Packets that the output queues took from their callers. */
  accepted = 0;
  readonly drops: DropLedger;

  constructor(runtime: Runtime) {
    this.drops = new DropLedger(runtime);
  }

  reset(): void {
    this.received = this.sent = this.created = this.accepted = 0;
    this.drops.reset();
  }
}

/** Counts at the device itself, so that a wrapper which loses a packet without saying so unbalances the accounts. */
export class Meter extends DriverWrapper {
  constructor(
    device: Driver,
    private readonly account: PortAccount,
  ) {
    super(device);
  }

  override recv(queue: number, burst: Burst, max: number): number {
    const count = this.inner.recv(queue, burst, max);
    this.account.received += count;
    return count;
  }

  override send(queue: number, burst: Burst, count: number): number {
    const sent = this.inner.send(queue, burst, count);
    this.account.sent += sent;
    return sent;
  }
}
