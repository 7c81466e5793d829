import type { Allocation } from '../native/backend.js';
import { addressOf } from '../native/calls.js';

/** The list that `cuLaunchKernel` takes: a pointer to each value. It is rewritten for each launch. */
export class LaunchParameters {
  private capacity = 0;
  /** Eight bytes for each value, then eight for each pointer. */
  private words = new Uint32Array(0);
  private list = 0;

  /** Returns the list's address. */
  pack(report: number, kernel: number, args: readonly (Allocation | number)[]): number {
    if (2 + 2 * args.length > this.capacity) this.grow(2 + 2 * args.length);
    let next = 0;
    this.set(next++, report);
    this.set(next++, kernel);
    for (let i = 0; i < args.length; i++) {
      const given = args[i];
      if (typeof given === 'number') {
        this.set(next++, given);
      } else {
        this.set(next++, given.handle);
        this.set(next++, given.size);
      }
    }
    return this.list;
  }

  private grow(capacity: number): void {
    this.capacity = capacity;
    this.words = new Uint32Array(new ArrayBuffer(16 * capacity));
    const values = addressOf(this.words);
    for (let i = 0; i < capacity; i++) this.set(capacity + i, values + 8 * i);
    this.list = values + 8 * capacity;
  }

  private set(index: number, value: number): void {
    this.words[2 * index] = value;
    this.words[2 * index + 1] = value / 2 ** 32;
  }
}
