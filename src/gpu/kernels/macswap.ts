// Kernel source.
import type { Bytes } from '../compiler/language.js';

export const MIN_LENGTH = 14;

/** Swaps the Ethernet addresses. In place, each store is a write over the bus, so it makes three and not twelve. */
export default function macswap(frame: Bytes): void {
  const first = frame.load32le(0);
  const second = frame.load32le(4);
  const third = frame.load32le(8);
  frame.store32le(0, (second >>> 16) | (third << 16));
  frame.store32le(4, (third >>> 16) | (first << 16));
  frame.store32le(8, (first >>> 16) | (second << 16));
}
