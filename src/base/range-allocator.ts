import { withLock } from './lock.js';

const enum Header {
  Lock,
  /** How far the space has ever been handed out. */
  Top,
  GapCount,
  Gaps,
}

/** First-fit allocation of integer ranges, with its state in shared words: freed gaps are kept sorted and merged. */
export class RangeAllocator {
  constructor(
    private readonly state: Int32Array,
    private readonly start: number,
    private readonly end: number,
  ) {}

  /** `start` is -1 when nothing fits. A range that is not `reused` has never been handed out. */
  take(size: number): { start: number; reused: boolean } {
    const { state } = this;
    return withLock(state, Header.Lock, () => {
      for (let gap = Header.Gaps; gap < this.gapsEnd; gap += 2) {
        const from = state[gap];
        if (state[gap + 1] - from < size) continue;
        state[gap] += size;
        if (state[gap] === state[gap + 1]) this.removeGap(gap);
        return { start: from, reused: true };
      }
      const from = this.start + state[Header.Top];
      if (size > this.end - from) return { start: -1, reused: false };
      state[Header.Top] += size;
      return { start: from, reused: false };
    });
  }

  give(from: number, size: number): void {
    const { state } = this;
    withLock(state, Header.Lock, () => {
      let gap: number = Header.Gaps;
      while (gap < this.gapsEnd && state[gap + 1] < from) gap += 2;
      const to = from + size;
      if (gap < this.gapsEnd && state[gap + 1] === from) {
        const joinsNext = gap + 2 < this.gapsEnd && state[gap + 2] === to;
        state[gap + 1] = joinsNext ? state[gap + 3] : to;
        if (joinsNext) this.removeGap(gap + 2);
      } else if (gap < this.gapsEnd && state[gap] === to) {
        state[gap] = from;
      } else if (this.gapsEnd + 2 <= state.length) {
        // With the gap table full, the range stays out of use: wasteful, but safe.
        state.copyWithin(gap + 2, gap, this.gapsEnd);
        state.set([from, to], gap);
        state[Header.GapCount]++;
      }
    });
  }

  private get gapsEnd(): number {
    return Header.Gaps + 2 * this.state[Header.GapCount];
  }

  private removeGap(gap: number): void {
    this.state.copyWithin(gap, gap + 2, this.gapsEnd);
    this.state[Header.GapCount]--;
  }
}
