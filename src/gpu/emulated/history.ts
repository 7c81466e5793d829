import type { Memory } from './memory.js';

export const enum Cell {
  Writer,
  /** The earliest read that no later one is known to follow, and the latest read. */
  FirstReader,
  LastReader,
  Size,
}

export const enum Line {
  Shift = 4,
  Bytes = 1 << Shift,
  Cells = Bytes * Cell.Size,
}

/** Past the most lines, the history starts afresh, which keeps it under about 100 MiB. */
const enum Capacity {
  FirstLines = 1 << 6,
  MostLines = 1 << 18,
  MarksPerLine = 8,
}

function grown(array: Int32Array, length: number): Int32Array {
  const larger = new Int32Array(length);
  larger.set(array);
  return larger;
}

/**
 * The last accesses to each byte that kernels have touched. A cell holds a mark, or 0. Marks count up, so they also
 * tell the time; each stands for one statement in one stretch of a thread's run.
 */
export class AccessHistory<Launch> {
  cells: Int32Array = new Int32Array(0);
  /** By slot: 4 while the line has seen whole words alone, so that a word's first byte stands for it, and then 1. */
  grains: Int32Array = new Int32Array(0);
  /** By mark. */
  threads: Int32Array = new Int32Array(0);
  statements: Int32Array = new Int32Array(0);
  nextMark = 1;
  /** The time of mark 0. */
  base = 0;
  private lineCount = 0;
  private lines: Int32Array = new Int32Array(0);
  private readonly owners: Memory[] = [];
  /** Each stretch of marks that one launch made. */
  private turns: { firstMark: number; launch: Launch }[] = [];

  /** The time that the next mark will have. */
  get time(): number {
    return this.base + this.nextMark;
  }

  /** One access takes at most a mark and two lines. */
  get isFull(): boolean {
    return this.lineCount + 2 > this.lines.length || this.nextMark >= this.threads.length;
  }

  makeRoom(): void {
    if (this.lines.length === Capacity.MostLines) return this.forget();
    const lines = Math.max(4 * this.lines.length, Capacity.FirstLines);
    this.lines = grown(this.lines, lines);
    this.grains = grown(this.grains, lines);
    this.cells = grown(this.cells, lines * Line.Cells);
    this.threads = grown(this.threads, lines * Capacity.MarksPerLine);
    this.statements = grown(this.statements, lines * Capacity.MarksPerLine);
  }

  forget(): void {
    this.cells.fill(0, 0, this.lineCount * Line.Cells);
    this.lineCount = 0;
    this.base = this.time - 1;
    this.nextMark = 1;
    this.turns = this.turns.slice(-1).map(({ launch }) => ({ firstMark: 1, launch }));
  }

  /** The marks that follow are this launch's. */
  turnTo(launch: Launch): void {
    if (this.turns.at(-1)?.firstMark === this.nextMark) this.turns.pop();
    if (this.turns.at(-1)?.launch !== launch) this.turns.push({ firstMark: this.nextMark, launch });
  }

  mark(thread: number, statement: number): number {
    this.threads[this.nextMark] = thread;
    this.statements[this.nextMark] = statement;
    return this.nextMark++;
  }

  launchOf(mark: number): Launch {
    const { turns } = this;
    let low = 0;
    let high = turns.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (turns[middle].firstMark <= mark) low = middle;
      else high = middle - 1;
    }
    return turns[low].launch;
  }

  /** The slot of the line that holds a byte. A memory's slots may be stale, so each is checked against its owner. */
  slotOf(memory: Memory, address: number): number {
    const slots = (memory.historySlots ??= new Int32Array((memory.bytes.length >> Line.Shift) + 1));
    const line = address >> Line.Shift;
    const known = slots[line];
    if (known < this.lineCount && this.lines[known] === line && this.owners[known] === memory) return known;
    const slot = (slots[line] = this.lineCount++);
    this.lines[slot] = line;
    this.owners[slot] = memory;
    this.grains[slot] = 4;
    return slot;
  }

  /** Gives each byte of a line its own cells. */
  split(slot: number): void {
    const { cells } = this;
    for (let word = slot * Line.Cells; word < (slot + 1) * Line.Cells; word += 4 * Cell.Size) {
      for (let cell = word + Cell.Size; cell < word + 4 * Cell.Size; cell++) cells[cell] = cells[cell - Cell.Size];
    }
    this.grains[slot] = 1;
  }
}
