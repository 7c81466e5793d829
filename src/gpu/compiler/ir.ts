// The form from which JavaScript, CUDA C and OpenCL C are generated. What is stated here holds on every device.
//
// Every value is an unsigned 32-bit integer. Helpers are inlined, so a program is one body without calls.
// Expressions have no effects and cannot fail: whatever touches memory or other threads is a statement.
// Names and file names are the user's text. They are for reports, and never go into generated code.

/**
 * - `add`, `sub`, `mul` wrap. `div` and `rem` round down, and both give 0 for a divisor of 0.
 * - `shl` and `shr` use the low five bits of the count; `shr` shifts zeros in.
 * - Comparisons give 1 or 0.
 */
export type BinaryOperator =
  | 'add'
  | 'sub'
  | 'mul'
  | 'div'
  | 'rem'
  | 'and'
  | 'or'
  | 'xor'
  | 'shl'
  | 'shr'
  | 'min'
  | 'max'
  | 'eq'
  | 'ne'
  | 'lt'
  | 'le';

/** Grids and blocks have one dimension. A thread's lane in its group is `threadIndex % groupSize`. */
export type Coordinate = 'threadIndex' | 'blockIndex' | 'blockSize' | 'blockCount';

export type Expression =
  | { kind: 'constant'; value: number }
  | { kind: 'local'; local: number }
  | { kind: 'coordinate'; name: Coordinate }
  /** The length of a region in bytes, which is below 2^31. */
  | { kind: 'size'; region: number }
  /** The count of leading zero bits: 32 for 0. */
  | { kind: 'clz'; operand: Expression }
  | { kind: 'binary'; operator: BinaryOperator; left: Expression; right: Expression };

/** Memory that a program can reach. Each region starts on a 16-byte boundary, and is padded to the next. */
export type Region =
  /** A launch argument. Two of them may be the same buffer. If `partitioned`, a byte that one thread writes is out of every other's reach. */
  | { kind: 'buffer'; name: string; written: boolean; partitioned?: boolean }
  /** One for each block, with undefined contents at first. */
  | { kind: 'shared'; name: string; size: number }
  /** Never written. */
  | { kind: 'table'; name: string; bytes: Uint8Array };

/** A range known to lie within its region. Its expressions are cheap, and keep their values while it is in use. */
export interface View {
  region: number;
  start: Expression;
  length: Expression;
  /** The number by which a fault names the packet, if the view is a packet or part of one. */
  packet?: Expression;
  /** Where in the region that packet starts. */
  packetStart?: Expression;
}

/**
 * A place in a view. An access of `n` bytes is a fault unless `offset + n <= view.length`, reckoned without wrapping.
 * A faulting access does not happen. The launch then fails, and what else it wrote is undefined.
 */
export interface Access {
  view: View;
  /** A constant or a local. */
  offset: Expression;
  /** An index into {@link Program.sites}. */
  site: number;
}

export type Width = 1 | 2 | 4;
export type AtomicOperator = 'add' | 'and' | 'or' | 'xor' | 'min' | 'max' | 'exchange';
export type GroupOperator = 'add' | 'and' | 'or' | 'xor' | 'min' | 'max';

/** `target` is the local that takes the result, after every operand has been read. */
export type MemoryStatement = Access &
  (
    | /** At any alignment. */ { kind: 'load'; target: number; width: Width; bigEndian: boolean }
      /** Stores the low bytes of `value`, at any alignment. */
    | { kind: 'store'; value: Expression; width: Width; bigEndian: boolean }
    /**
     * An access of `length` bytes that touches nothing: it comes before a narrower view is used. If that view is a
     * whole packet, `packet` is its number.
     */
    | { kind: 'check'; length: Expression; packet?: Expression }
    /**
     * Here `offset` counts chunks. Chunk `i` is the aligned 16 bytes at `(view.start & ~15) + 16 * i` of the region,
     * as four little-endian words. Bytes outside the view load as 0 and are not stored. It is a fault unless
     * `i < ((view.start & 15) + view.length + 15) >> 4`.
     */
    | { kind: 'loadChunk'; targets: number[] }
    | { kind: 'storeChunk'; values: Expression[] }
    /**
     * This and the rest act on a little-endian word, and fault unless `view.start + offset` is a multiple of 4.
     * Gives the old value. Indivisible among the device's threads; orders no other access.
     */
    | { kind: 'atomic'; target: number; operator: AtomicOperator; value: Expression }
    | { kind: 'compareExchange'; target: number; expected: Expression; value: Expression }
    /** Acquires, at system scope: later accesses see what the host, a copy or a thread wrote before this word. */
    | { kind: 'atomicLoad'; target: number }
    /** Releases, at system scope. */
    | { kind: 'atomicStore'; value: Expression }
    /** Repeats `atomicLoad` while it gives `value`, for at most `microseconds`, and gives the last word read. */
    | { kind: 'waitWhile'; target: number; value: Expression; microseconds: Expression }
  );

/** Every thread of the block, or of the group, must reach the same one. A thread that has ended reaches none. */
export type MeetingStatement = { site: number } & (
  | /** Orders the accesses of the block's threads, to every region. */ { kind: 'barrier' }
    /** The same for the group. Group statements occur only where `groupSize` exceeds 1. */
  | { kind: 'groupBarrier' }
  /** Gives each lane `operator` over the values of all. Orders no access. */
  | { kind: 'groupReduce'; target: number; operator: GroupOperator; value: Expression }
  /** Gives each lane the `value` of lane `lane % groupSize`. Orders no access. */
  | { kind: 'groupShuffle'; target: number; value: Expression; lane: Expression }
);

export type Statement =
  | { kind: 'set'; target: number; value: Expression }
  /** Any value but 0 is true. */
  | { kind: 'if'; condition: Expression; then: Statement[]; otherwise: Statement[] }
  /** Runs its body once. Labels are unique in a program. */
  | { kind: 'block'; label: number; body: Statement[] }
  /** Repeats its body until a `break`. Each pass is one step of the thread's budget. */
  | { kind: 'loop'; label: number; body: Statement[]; site: number }
  /** Goes on after the enclosing block or loop with this label. */
  | { kind: 'break'; label: number }
  /** Earlier accesses of this thread take effect before later ones, for the host and for every thread. */
  | { kind: 'fence' }
  | MemoryStatement
  | MeetingStatement;

export type Parameter = { name: string } & ({ kind: 'buffer'; region: number } | { kind: 'number'; local: number });

export interface Site {
  file: string;
  line: number;
}

/** A compiled kernel. It is plain data, so it can be sent to a worker thread. */
export interface Program {
  readonly name: string;
  /** Threads in a group: a power of two up to 32. A block is a whole number of groups. */
  readonly groupSize: number;
  /** @internal */
  readonly parameters: Parameter[];
  /** @internal */
  readonly regions: Region[];
  /** @internal Locals are numbered from 0. Each is set before it is read, a parameter's by the launch. */
  readonly localCount: number;
  /** @internal */
  readonly sites: Site[];
  /** @internal */
  readonly body: Statement[];
}

/** Every statement of `body`, at any depth. */
export function* statementsOf(body: readonly Statement[]): Generator<Statement> {
  for (const statement of body) {
    yield statement;
    if (statement.kind === 'if') yield* statementsOf([...statement.then, ...statement.otherwise]);
    else if ('body' in statement) yield* statementsOf(statement.body);
  }
}

export function uses(program: Program, ...kinds: Statement['kind'][]): boolean {
  for (const { kind } of statementsOf(program.body)) if (kinds.includes(kind)) return true;
  return false;
}
