import type { Clock, RealClock } from '../../odp/clock.js';
import { PollEvent, system } from './tap-system.js';

const MAX_DESCRIPTORS = 1024;
const watches = new WeakMap<Clock, TapWatch>();

/** Makes a thread's idle sleep end as soon as one of the descriptors that it found empty has a frame. */
export class TapWatch {
  private readonly ppoll = system().ppoll;
  private readonly entries = new Int32Array(2 * MAX_DESCRIPTORS);
  /** A `struct timespec`: two 64-bit numbers. */
  private readonly timeout = new Int32Array(4);
  private count = 0;

  static of(clock: Clock): TapWatch {
    const watch = watches.get(clock) ?? new TapWatch();
    watches.set(clock, watch);
    if (clock.kind === 'real') (clock as RealClock).sleeper = (ns) => watch.sleep(ns);
    return watch;
  }

  /** Lasts for one sleep, so that a port which is paused or closed wakes nobody. */
  add(fd: number): void {
    const { entries } = this;
    for (let i = 0; i < this.count; i++) if (entries[2 * i] === fd) return;
    if (this.count === MAX_DESCRIPTORS) return;
    entries[2 * this.count] = fd;
    entries[2 * this.count++ + 1] = PollEvent.In;
  }

  private sleep(ns: number): void {
    this.timeout[0] = ns / 1e9;
    this.timeout[2] = ns % 1e9;
    this.ppoll(this.entries, this.count, this.timeout, null);
    this.count = 0;
  }
}
