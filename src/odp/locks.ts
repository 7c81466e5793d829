import { badArgument, integerIn } from '../base/validate.js';

const SPINS_BEFORE_SLEEP = 1000;
const NAP_MS = 0.05;

function checkPlace(words: Int32Array, index: number, size: number): void {
  if (!(words instanceof Int32Array && words.buffer instanceof SharedArrayBuffer)) {
    throw badArgument("a lock's words", 'an Int32Array on shared memory, such as those of a block of odp.shm', words);
  }
  integerIn("a lock's index", index, 0, words.length - size);
}

/** Spins while the word has the value `seen`, then naps: with more threads than cores, the holder needs the core. */
function awaitChange(words: Int32Array, index: number, seen: number): void {
  for (let spins = 0; Atomics.load(words, index) === seen; spins++) {
    if (spins > SPINS_BEFORE_SLEEP) Atomics.wait(words, index, seen, NAP_MS);
  }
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
    while (!this.tryLock()) awaitChange(this.words, this.index, 1);
  }

  tryLock(): boolean {
    return Atomics.compareExchange(this.words, this.index, 0, 1) === 0;
  }

  unlock(): void {
    Atomics.store(this.words, this.index, 0);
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
    for (let seen; (seen = Atomics.load(words, serving)) !== ticket;) awaitChange(words, serving, seen);
  }

  tryLock(): boolean {
    const ticket = Atomics.load(this.words, this.serving);
    return Atomics.compareExchange(this.words, this.next, ticket, ticket + 1) === ticket;
  }

  unlock(): void {
    Atomics.add(this.words, this.serving, 1);
  }
}
