import { DROP, PASS, type Bytes, type Verdict } from 'odp-emu/kernel';

const CR = 13;
const LF = 10;

/** The Ethernet, IPv4 and UDP headers. Shorter frames never reach the kernel. */
export const MIN_LENGTH = 42;

/** Drops a log message with a line break in it. It has a bug: a CR in the last byte makes it read one byte too far. */
export default function dropCrlf(frame: Bytes): Verdict {
  for (let at = MIN_LENGTH; at < frame.length; at++) {
    if (frame.load8(at) === CR && frame.load8(at + 1) === LF) return DROP;
  }
  return PASS;
}
