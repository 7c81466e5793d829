// The entry point `odp-emu/kernel`: what a kernel's source can import. A kernel is compiled and never run as
// JavaScript, so these are declarations alone. Every `number` is an unsigned 32-bit integer.

/** Bytes that a kernel may reach: a packet, a buffer, shared memory, or part of one. Going outside them is a fault. */
export interface Bytes {
  readonly length: number;
  load8(offset: number): number;
  load16be(offset: number): number;
  load32be(offset: number): number;
  load16le(offset: number): number;
  load32le(offset: number): number;
  store8(offset: number, value: number): void;
  store16be(offset: number, value: number): void;
  store32be(offset: number, value: number): void;
  store16le(offset: number, value: number): void;
  store32le(offset: number, value: number): void;
  /** `length` bytes from `offset`; by default, the rest. */
  view(offset: number, length?: number): Bytes;
  /** A view that faults name as packet `number`, for a kernel that finds packets in a buffer by itself. */
  packet(offset: number, length: number, number: number): Bytes;

  /** How far the first byte is past a 16-byte boundary. */
  readonly skew: number;
  /** How many aligned 16-byte chunks cover the bytes. Byte `i` is byte `skew + i` of the chunks. */
  readonly chunks: number;
  /** One wide load: a chunk as little-endian words, with 0 for what lies outside these bytes. */
  loadChunk(index: number): [number, number, number, number];
  /** One wide store, which leaves out what lies outside these bytes. */
  storeChunk(index: number, first: number, second: number, third: number, fourth: number): void;

  /** Atomics act on an aligned little-endian word, and return its old value. */
  atomicAdd(offset: number, value: number): number;
  atomicAnd(offset: number, value: number): number;
  atomicOr(offset: number, value: number): number;
  atomicXor(offset: number, value: number): number;
  atomicMin(offset: number, value: number): number;
  atomicMax(offset: number, value: number): number;
  atomicExchange(offset: number, value: number): number;
  atomicCompareExchange(offset: number, expected: number, value: number): number;
  /** Later loads see all that was written before the word was. */
  atomicLoad(offset: number): number;
  /** Earlier stores are seen by whoever sees the word, the host included. */
  atomicStore(offset: number, value: number): void;
  /** Polls with `atomicLoad` until the word differs from `value`, and returns it. On a timeout, returns `value`. */
  waitWhile(offset: number, value: number, microseconds: number): number;
}

/** What a packet kernel returns. Returning nothing passes the packet. */
export type Verdict = number;
export declare const PASS: Verdict;
export declare const DROP: Verdict;
/** Sends the packet out of the port with this index. */
export declare function port(index: number): Verdict;

export declare const thread: {
  /** Within the block. */
  readonly index: number;
  /** Within the grid. */
  readonly globalIndex: number;
  /** Threads in the grid. */
  readonly count: number;
};

export declare const block: {
  readonly index: number;
  /** Threads in the block. */
  readonly size: number;
  /** Blocks in the grid. */
  readonly count: number;
  /** Waits for every thread of the block, and orders their accesses. */
  barrier(): void;
};

/** The threads that share a packet, once the file exports a `GROUP_SIZE`. All of them must make the same calls. */
export declare const group: {
  readonly lane: number;
  readonly size: number;
  sum(value: number): number;
  min(value: number): number;
  max(value: number): number;
  and(value: number): number;
  or(value: number): number;
  xor(value: number): number;
  /** The `value` that another lane gives. */
  shuffle(value: number, lane: number): number;
  /** Waits for every lane, and orders their accesses. */
  barrier(): void;
};

/** Memory that the threads of a block share. `size` is a constant. Its contents are undefined at first. */
export declare function shared(size: number): Bytes;

/** Makes this thread's earlier accesses take effect before its later ones, for every thread and the host. */
export declare function fence(): void;
