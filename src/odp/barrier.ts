import { OdpError } from '../base/errors.js';
import { integerIn } from '../base/validate.js';

const enum Word {
  Parties,
  Arrived,
  Round,
  Broken,
  Count,
}

/** Holds threads until all have arrived, and can be used again at once. */
export class Barrier {
  static create(parties: number): Barrier {
    const state = new Int32Array(new SharedArrayBuffer(Word.Count * 4));
    state[Word.Parties] = integerIn('the number of threads at a barrier', parties, 1, 1 << 16);
    return new Barrier(state);
  }

  /** Post `state` to another thread, and construct the same barrier there from it. */
  constructor(readonly state: Int32Array) {}

  /** Throws if the barrier is broken, or if the others do not come within `timeoutNs` of real time, which breaks it. */
  wait(timeoutNs = Infinity): void {
    const { state } = this;
    // Waiting for the round to change, not for a count, keeps a thread that re-enters from overtaking.
    const round = Atomics.load(state, Word.Round);
    this.checkUnbroken();
    if (Atomics.add(state, Word.Arrived, 1) + 1 === state[Word.Parties]) {
      Atomics.store(state, Word.Arrived, 0);
      this.endRound();
      return;
    }
    while (Atomics.load(state, Word.Round) === round) {
      if (Atomics.wait(state, Word.Round, round, timeoutNs / 1e6) !== 'timed-out') continue;
      this.break();
      throw new OdpError('TIMEOUT', `not all ${state[Word.Parties]} threads reached the barrier in ${timeoutNs} ns`);
    }
    this.checkUnbroken();
  }

  /** Makes every present and later wait throw. For a thread that fails and will never arrive. */
  break(): void {
    Atomics.store(this.state, Word.Broken, 1);
    this.endRound();
  }

  private endRound(): void {
    Atomics.add(this.state, Word.Round, 1);
    Atomics.notify(this.state, Word.Round);
  }

  private checkUnbroken(): void {
    if (Atomics.load(this.state, Word.Broken) !== 0)
      throw new OdpError('BAD_STATE', 'another thread broke the barrier');
  }
}
