// What the host and the wrappers, which run a packet kernel over a batch, agree on.

/** A batch's list has an entry for each packet. These are byte offsets. */
export const enum Entry {
  Address = 0,
  Length = 4,
  /** What a fault calls the packet. */
  Number = 8,
  Bytes = 12,
}

/**
 * A persistent kernel's mailbox has a line for the doorbell, then one for each block, so that host and device never
 * write the same cache line.
 */
export const enum Mailbox {
  LineBytes = 64,
  /** In a block's line: the sequence bits of the last batch that it has served. */
  Served = 0,
  /** In a block's line: the generation of its last launch that has ended. */
  Ended = 4,
  /** A kernel that is left alone for this long ends, as it must if the host has died. */
  IdleMicroseconds = 20_000,
}

/** The doorbell's word. A kernel ends when it sees any generation but its own. */
export const enum Bell {
  CountMask = 0x1ffff,
  SequenceStep = 0x20000,
  SequenceMask = 0xfe0000,
  GenerationShift = 24,
}
