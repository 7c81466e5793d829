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

  /** `start` is -1 when nothing fits. `reused` counts the range's first units that were handed out before. */
  take(size: number): { start: number; reused: number } {
    const { state } = this;
    return withLock(state, Header.Lock, () => {
      for (let gap = Header.Gaps; gap < this.gapsEnd; gap += 2) {
        const from = state[gap];
        if (state[gap + 1] - from < size) continue;
        state[gap] += size;
        if (state[gap] === state[gap + 1]) this.removeGap(gap);
        return { start: from, reused: size };
      }
      // A gap that reaches the top grows into the space above it.
      const top = this.start + state[Header.Top];
      const lastGap = this.gapsEnd - 2;
      const growsGap = lastGap >= Header.Gaps && state[lastGap + 1] === top;
      const from = growsGap ? state[lastGap] : top;
      if (size > this.end - from) return { start: -1, reused: 0 };
      if (growsGap) this.removeGap(lastGap);
      state[Header.Top] = from + size - this.start;
      return { start: from, reused: top - from };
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
