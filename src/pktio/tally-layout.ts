// Also compiled as AssemblyScript.

/** What the routines of `assembly/port.ts` report about a burst. */
export const enum Tally {
  /** Offset in doubles: the packets' total length. */
  Bytes = 0,
  /** Offsets in words: their states, ORed. */
  States = 2,
  /** Frames to a group address, and how many of those are to the broadcast address. */
  Groups,
  Broadcasts,
}
