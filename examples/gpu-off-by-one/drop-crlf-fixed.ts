import { DROP, PASS, type Bytes, type Verdict } from 'odp-emu/kernel';

const CR = 13;
const LF = 10;

/** The Ethernet, IPv4 and UDP headers. Shorter frames never reach the kernel. */
export const MIN_LENGTH = 42;

/** Drops a log message with a line break in it. */
export default function dropCrlf(frame: Bytes): Verdict {
  for (let at = MIN_LENGTH; at + 1 < frame.length; at++) {
    if (frame.load8(at) === CR && frame.load8(at + 1) === LF) return DROP;
  }
  return PASS;
}
