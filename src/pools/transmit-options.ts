// What a packet asks of its output port: its line in `Region.TransmitOptions`.
import { Region } from '../base/memory-map.js';
import { Field, State } from './layout.js';

/** Word offsets from a descriptor. They mean nothing without `State.HasTransmitOptions`. */
export const enum Option {
  Requests = Region.TransmitOptions >> 2,
  /** The index of a completion's queue, or its id for polling. */
  Completion,
  /** A 64-bit float, so it takes two words. */
  AgingNs,
  LsoProfile = AgingNs + 2,
  /** The most payload in a segment, under `Request.Lso` or `Request.Segment`. */
  MaxPayload,
  /** The index of a `ProtoStats`, and what it adds to the packet's length in each octet counter. */
  Stats,
  Adjust0,
  Adjust1,
  /** Counted back from the packet's end, so that it survives pushing and pulling headers. */
  PartialStart,
  /** Where the checksum goes, counted from that start. */
  PartialOffset,
  End,
}

/** Bits of `Option.Requests`. */
export const enum Request {
  InsertL3 = 1 << 0,
  SkipL3 = 1 << 1,
  InsertL4 = 1 << 2,
  SkipL4 = 1 << 3,
  Timestamp = 1 << 4,
  Aging = 1 << 5,
  CompletionEvent = 1 << 6,
  CompletionPoll = 1 << 7,
  DontFree = 1 << 8,
  Stats = 1 << 9,
  Lso = 1 << 10,
  /** A driver received the packet with its transport checksum holding only the pseudo-header's sum. */
  Partial = 1 << 11,
  /** A driver received the packet as one TCP or UDP frame that stands for several. */
  Segment = 1 << 12,

  Completion = CompletionEvent | CompletionPoll,
  Unfinished = Partial | Segment,
}

export function requestsOf(words: Int32Array, head: number): number {
  return (words[head + Field.State] & State.HasTransmitOptions) === 0 ? 0 : words[head + Option.Requests];
}

/** A packet that is left with no request goes back to the port's fast path. */
export function setRequests(words: Int32Array, head: number, requests: number): void {
  if (requests === 0) {
    words[head + Field.State] &= ~State.HasTransmitOptions;
  } else {
    words[head + Field.State] |= State.HasTransmitOptions;
    words[head + Option.Requests] = requests;
  }
}

export function copyTransmitOptions(words: Int32Array, to: number, from: number): void {
  const requests = requestsOf(words, from);
  setRequests(words, to, requests);
  if (requests !== 0)
    for (let word = Option.Completion; word < Option.End; word++) words[to + word] = words[from + word];
}
