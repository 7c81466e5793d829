import { badArgument, integerIn } from '../base/validate.js';

const SPINS_BEFORE_SLEEP = 1000;
const NAP_MS = 0.05;
const NEVER_SIGNALLED = new Int32Array(new SharedArrayBuffer(4));

let locksHeld = 0;

function checkPlace(words: Int32Array, index: number, size: number): void {
  if (!(words instanceof Int32Array && words.buffer instanceof SharedArrayBuffer)) {
    throw badArgument("a lock's words", 'an Int32Array on shared memory, such as those of a block of odp.shm', words);
  }
  integerIn("a lock's index", index, 0, words.length - size);
}

/** @internal For a loop that waits. It naps in the end: with more threads than cores, another needs the core. */
export function pauseAfter(tries: number): void {
  if (tries > SPINS_BEFORE_SLEEP) Atomics.wait(NEVER_SIGNALLED, 0, 0, NAP_MS);
}

/** @internal A simulated worker that holds a lock must not be interrupted by another, which could wait for ever. */
export function countLocksHeld(): number {
  return locksHeld;
}

function taken(success: boolean): boolean {
  if (success) locksHeld++;
  return success;
}

/** A lock on one shared word, which is 0 while it is free. Each thread constructs its own on the same word. */
export class SpinLock {
  constructor(
    private readonly words: Int32Array,
    private readonly index = 0,
  ) {
    checkPlace(words, index, 1);
  }

  get locked(): boolean {
    return Atomics.load(this.words, this.index) !== 0;
  }

  lock(): void {
    for (let tries = 0; !this.tryLock(); tries++) pauseAfter(tries);
  }

  tryLock(): boolean {
    return taken(Atomics.compareExchange(this.words, this.index, 0, 1) === 0);
  }

  unlock(): void {
    locksHeld -= Atomics.exchange(this.words, this.index, 0);
  }
}

/** As `SpinLock`, on two words, and fair: threads get it in the order they asked. */
export class TicketLock {
  private readonly next: number;
  private readonly serving: number;

  constructor(
    private readonly words: Int32Array,
    index = 0,
  ) {
    checkPlace(words, index, 2);
    this.next = index;
    this.serving = index + 1;
  }

  get locked(): boolean {
    return Atomics.load(this.words, this.serving) !== Atomics.load(this.words, this.next);
  }

  lock(): void {
    const { words, serving } = this;
    const ticket = Atomics.add(words, this.next, 1);
    for (let tries = 0; Atomics.load(words, serving) !== ticket; tries++) pauseAfter(tries);
    locksHeld++;
  }

  tryLock(): boolean {
    const ticket = Atomics.load(this.words, this.serving);
    return taken(Atomics.compareExchange(this.words, this.next, ticket, ticket + 1) === ticket);
  }

  unlock(): void {
    Atomics.add(this.words, this.serving, 1);
    locksHeld--;
  }
}
