// Finds two accesses to one byte, not both reads and not both atomic, that nothing puts in order.
import type { MemoryStatement, Statement } from '../compiler/ir.js';
import { Cell, Line, type AccessHistory } from './history.js';
import type { Memory } from './memory.js';

export const enum Effect {
  Reads = 1,
  Writes = 2,
  Atomic = 4,
}

const EFFECTS: Partial<Record<Statement['kind'], number>> = {
  load: Effect.Reads,
  loadChunk: Effect.Reads,
  store: Effect.Writes,
  storeChunk: Effect.Writes,
  atomic: Effect.Reads | Effect.Writes | Effect.Atomic,
  compareExchange: Effect.Reads | Effect.Writes | Effect.Atomic,
  atomicLoad: Effect.Reads | Effect.Atomic,
  waitWhile: Effect.Reads | Effect.Atomic,
  atomicStore: Effect.Writes | Effect.Atomic,
};

export function effectOf({ kind }: Statement): number {
  return EFFECTS[kind] ?? 0;
}

/** What the detector needs to know of a launch. */
export interface Contender {
  readonly statements: Statement[];
  readonly effects: Uint8Array;
  readonly blockSize: number;
  readonly groupSize: number;
  /** Launches in other streams that nothing orders with this one. */
  readonly rivals: ReadonlySet<Contender>;
  /** On the history's scale of time. Infinity until it starts. */
  readonly startTime: number;
}

export interface Rival<Launch> {
  launch: Launch;
  /** Within the grid. */
  thread: number;
  statement: MemoryStatement;
}

/** The times at which a thread, a group or a block last synchronised. */
class SyncTimes {
  barrier = 0;
  released = 0;
  acquired = 0;
  lastAtomic = 0;
}

const NEVER = new SyncTimes();

/** Times are kept for threads, groups and blocks of one size, each by its index in the grid. */
class Tier {
  private readonly times = new Map<number, SyncTimes>();

  constructor(readonly size: number) {}

  of(thread: number): SyncTimes {
    return this.times.size === 0 ? NEVER : (this.times.get((thread / this.size) | 0) ?? NEVER);
  }

  changing(thread: number): SyncTimes {
    if (this.of(thread) === NEVER) this.times.set((thread / this.size) | 0, new SyncTimes());
    return this.of(thread);
  }

  joins(first: number, second: number): boolean {
    return ((first / this.size) | 0) === ((second / this.size) | 0);
  }
}

/**
 * Watches one launch. An access comes before another if the same thread made both, if a barrier that both threads
 * reached lies between, or if the first was released and the second thread has acquired since. Releases and acquires
 * are not matched by address, which may miss a race but never invents one.
 */
export class RaceDetector<Launch extends Contender> {
  private readonly own = new Tier(1);
  private readonly teams: Tier[];
  private readonly hasFences: boolean;
  private thread = 0;
  /** The first mark since the running thread was resumed or synchronised: later marks are its own. */
  private since = 1;
  /** Earlier marks are from before this launch and its rivals, so they need no closer look. */
  private floor = 1;
  /** Each statement's latest mark. */
  private readonly marked: Int32Array;
  /** That of the history when `marked` was last cleared. */
  private base = NaN;

  constructor(
    private readonly history: AccessHistory<Launch>,
    private readonly launch: Launch,
  ) {
    this.teams = [new Tier(launch.blockSize), new Tier(launch.groupSize)];
    this.marked = new Int32Array(launch.statements.length);
    this.hasFences = launch.statements.some(({ kind }) => kind === 'fence');
  }

  /** Comes before the launch's threads run, each time: other launches may have used the history meanwhile. */
  resume(): void {
    this.history.turnTo(this.launch);
    if (this.base === this.history.base) return;
    this.base = this.history.base;
    this.marked.fill(0);
    this.since = 1;
    let earliest = this.launch.startTime;
    for (const { startTime } of this.launch.rivals) earliest = Math.min(earliest, startTime);
    this.floor = Math.max(earliest - this.base, 1) | 0;
  }

  enter(thread: number): void {
    this.thread = thread;
    this.since = this.history.nextMark;
  }

  barrier(firstThread: number, count: number): void {
    const times = this.teams[count === this.launch.blockSize ? 0 : 1].changing(firstThread);
    times.barrier = this.history.time;
    for (let thread = firstThread; thread < firstThread + count; thread++) {
      times.acquired = Math.max(times.acquired, this.own.of(thread).acquired);
    }
  }

  acquire(): void {
    this.own.changing(this.thread).acquired = this.history.time;
  }

  /** Releases, and acquires what the block's atomics have seen so far. */
  fence(): void {
    const own = this.own.changing(this.thread);
    own.acquired = Math.max(own.acquired, this.teams[0].of(this.thread).lastAtomic);
    this.release();
  }

  /** Publishes the thread's own accesses, and those that its barriers have put before them. */
  release(): void {
    this.own.changing(this.thread).released = this.history.time;
    this.since = this.history.nextMark;
    for (const team of this.teams) {
      const times = team.of(this.thread);
      times.released = times.barrier;
    }
  }

  /** Records an access, and returns the mark of one that it races with, or 0. */
  access(statement: number, memory: Memory, address: number, size: number): number {
    const { history } = this;
    if (history.isFull) {
      history.makeRoom();
      this.resume();
    }
    const { marked, since: own } = this;
    const mark =
      marked[statement] >= own ? marked[statement] : (marked[statement] = history.mark(this.thread, statement));
    const effect = this.launch.effects[statement];
    if (effect & Effect.Atomic && this.hasFences) this.teams[0].changing(this.thread).lastAtomic = history.time;
    const inLine = Math.min(size, Line.Bytes - (address & (Line.Bytes - 1)));
    const rival = this.touch(memory, address, inLine, mark, effect);
    return rival !== 0 || inLine === size ? rival : this.touch(memory, address + inLine, size - inLine, mark, effect);
  }

  rival(mark: number): Rival<Launch> {
    const { history } = this;
    const launch = history.launchOf(mark);
    const statement = launch.statements[history.statements[mark]] as MemoryStatement;
    return { launch, thread: history.threads[mark], statement };
  }

  /** The part of an access that lies in one line. */
  private touch(memory: Memory, address: number, size: number, mark: number, effect: number): number {
    const { history, floor, since: own } = this;
    const cells = history.records;
    const record = history.recordOf(memory, address, size);
    const grain = cells[record + Line.Grain];
    const start = record + Line.Cells + ((address & (Line.Bytes - 1)) >> grain) * Cell.Size;
    for (let cell = start; cell < start + (size >> grain) * Cell.Size; cell += Cell.Size) {
      const writer = cells[cell + Cell.Writer];
      const first = cells[cell + Cell.FirstReader];
      if (writer >= floor && writer < own && this.conflicts(writer, effect)) return writer;
      if (effect & Effect.Writes) {
        const last = cells[cell + Cell.LastReader];
        if (first >= floor && first < own && this.conflicts(first, effect)) return first;
        if (last >= floor && last < own && this.conflicts(last, effect)) return last;
        cells[cell + Cell.Writer] = mark;
      } else if (first < floor || first >= own || this.follows(first)) cells[cell + Cell.FirstReader] = mark;
      else cells[cell + Cell.LastReader] = mark;
    }
    return 0;
  }

  private conflicts(mark: number, effect: number): boolean {
    const earlier = this.history.launchOf(mark).effects[this.history.statements[mark]];
    return (effect & earlier & Effect.Atomic) === 0 && !this.follows(mark);
  }

  /** Whether what the running thread does now is known to come after the marked access. */
  private follows(mark: number): boolean {
    const { history, thread } = this;
    const launch = history.launchOf(mark);
    if (launch !== this.launch) return !this.launch.rivals.has(launch);
    const other = history.threads[mark];
    if (other === thread) return true;
    const time = history.base + mark;
    let released = this.own.of(other).released;
    let acquired = this.own.of(thread).acquired;
    for (const team of this.teams) {
      if (time < team.of(thread).barrier && team.joins(thread, other)) return true;
      released = Math.max(released, team.of(other).released);
      acquired = Math.max(acquired, team.of(thread).acquired);
    }
    return time < released && time < acquired;
  }
}
