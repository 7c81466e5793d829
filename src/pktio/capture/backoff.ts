const FIRST_PAUSE_MS = 0.02;
const LONGEST_PAUSE_MS = 10;

/** Waits on a non-blocking pipe: briefly at first, to keep up with a fast peer, then longer, to spare the processor. */
export class Backoff {
  private readonly neverSignalled = new Int32Array(new SharedArrayBuffer(4));
  private pauseMs = FIRST_PAUSE_MS;

  pause(): void {
    Atomics.wait(this.neverSignalled, 0, 0, this.pauseMs);
    this.pauseMs = Math.min(this.pauseMs * 1.5, LONGEST_PAUSE_MS);
  }

  reset(): void {
    this.pauseMs = FIRST_PAUSE_MS;
  }
}
