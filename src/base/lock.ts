const enum LockState {
  Free,
  Held,
  Contended,
}

/** A mutex on one shared word, for set-up work: waiters sleep, so it suits more threads than cores. */
export function withLock<T>(words: Int32Array, index: number, action: () => T): T {
  if (Atomics.compareExchange(words, index, LockState.Free, LockState.Held) !== LockState.Free) {
    while (Atomics.exchange(words, index, LockState.Contended) !== LockState.Free) {
      Atomics.wait(words, index, LockState.Contended);
    }
  }
  try {
    return action();
  } finally {
    if (Atomics.exchange(words, index, LockState.Free) === LockState.Contended) Atomics.notify(words, index, 1);
  }
}
