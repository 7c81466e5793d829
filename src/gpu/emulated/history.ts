import type { Memory } from './memory.js';

export const enum Cell {
  Writer,
  /** The earliest read that no later one is known to follow, and the latest read. */
  FirstReader,
  LastReader,
  Size,
}

export const enum Line {
  Shift = 5,
  Bytes = 1 << Shift,
  Cells = Bytes * Cell.Size,
}

/** Past either of these, the history starts afresh: it stays under about 100 MiB. */
const enum Capacity {
  Lines = 1 << 17,
  Marks = 1 << 21,
}

/**
 * The last accesses to each byte that kernels have touched. A cell holds a mark, or 0. Marks count up, so they also
 * tell the time; each stands for one statement in one stretch of a thread's run.
 */
export class AccessHistory<Launch> {
  readonly cells = new Int32Array(Capacity.Lines * Line.Cells);
  /** By mark. */
  readonly threads = new Int32Array(Capacity.Marks + 1);
  readonly statements = new Int32Array(Capacity.Marks + 1);
  /** The time of mark 0, and the time that the next mark will have. */
  base = 0;
  time = 1;
  private lineCount = 0;
  private readonly launches: Launch[] = [];
  private readonly owners: Memory[] = [];
  private readonly lines = new Int32Array(Capacity.Lines);

  /** One access takes at most a mark and two lines. */
  get isFull(): boolean {
    return this.lineCount + 2 > Capacity.Lines || this.time - this.base > Capacity.Marks;
  }

  forget(): void {
    this.cells.fill(0, 0, this.lineCount * Line.Cells);
    this.lineCount = 0;
    this.base = this.time - 1;
  }

  mark(launch: Launch, thread: number, statement: number): number {
    const mark = (this.time++ - this.base) | 0;
    this.launches[mark - 1] = launch;
    this.threads[mark] = thread;
    this.statements[mark] = statement;
    return mark;
  }

  launchOf(mark: number): Launch {
    return this.launches[mark - 1];
  }

  /** The index of the first cell of a byte. A memory's slots may be stale, so each is checked against its owner. */
  cellsOf(memory: Memory, address: number): number {
    const slots = (memory.historySlots ??= new Int32Array((memory.bytes.length >> Line.Shift) + 1));
    const line = address >> Line.Shift;
    let slot = slots[line];
    if (slot >= this.lineCount || this.lines[slot] !== line || this.owners[slot] !== memory) {
      slot = slots[line] = this.lineCount++;
      this.lines[slot] = line;
      this.owners[slot] = memory;
    }
    return slot * Line.Cells + (address & (Line.Bytes - 1)) * Cell.Size;
  }
}
