import { OdpError } from '../../base/errors.js';

/** Most waits end sooner than a sleep could. After this long, the core is left to others between polls. */
const SPIN_NS = 500_000;
const NAP_MS = 0.05;

let neverSignalled: Int32Array | undefined;

export function hostTime(): number {
  return performance.now() * 1e6;
}

/** Polls until `isOver`, and throws `TIMEOUT` after `timeoutNs`. The libraries' own waits have no limit. */
export function waitUntil(isOver: () => boolean, timeoutNs: number, what: string): void {
  const start = hostTime();
  while (!isOver()) {
    const waited = hostTime() - start;
    if (waited >= timeoutNs) {
      // The thread may have been kept from running for all of that time.
      if (isOver()) return;
      throw new OdpError('TIMEOUT', `${what} within ${timeoutNs / 1e6} ms`);
    }
    if (waited > SPIN_NS) Atomics.wait((neverSignalled ??= new Int32Array(new SharedArrayBuffer(4))), 0, 0, NAP_MS);
  }
}
