/** Positions in `Port.state`: the 64-bit floats that all threads share about a port. Times are the clock's `now()`. */
export const enum PortState {
  /** Its first word is 1 while the port is started. */
  Started,
  /** 1 more than the time of the latest transmit timestamp, or 0. */
  SentAt,
  /** The serials of its classes of service, or 0. */
  DefaultClass,
  ErrorClass,
  SkipOffset,
  Headroom,
  /** The priorities that the link partner was last asked to pause, and when to ask again. */
  Announced,
  RenewAt,
  /** For each of eight priorities, the time until which its output is held back. */
  PausedUntil,
  Count = PausedUntil + 8,
  Bytes = Count * 8,
}
