import { badArgument, integerIn, knownKeys, oneOf } from '../../base/validate.js';

/** What goes wrong on a port. Chances run from 0 to 1, and are 0 by default. */
export interface FaultOptions {
  /** Default `out`. */
  direction?: 'in' | 'out' | 'both';
  /** The chance that a packet is dropped, as `fault-loss`. */
  loss?: number;
  /** The chance that a copy follows a packet. It counts as created. */
  duplicate?: number;
  /** The chance that a packet waits for the next one, and follows it. */
  reorder?: number;
  /** The chance that one bit of a packet is flipped. */
  corrupt?: number;
  /** How long each packet takes. Its timestamp moves by as much. */
  delayNs?: number;
  /** Each packet takes up to this much longer still. They keep their order. */
  jitterNs?: number;
  /** Packets wait until a link of this speed would have carried them, and their timestamps move likewise. */
  bitsPerSecond?: number;
  /** From the port's start, the link is up and down in turn. While it is down, packets are dropped as `link-down`. */
  flap?: { upNs: number; downNs: number };
  /** The chance that a call to send, or to receive, moves only a part of its burst. */
  short?: number;
  /** Default: the instance's. Each port and direction makes its own random numbers from it. */
  seed?: number;
}

const CHANCES = ['loss', 'duplicate', 'reorder', 'corrupt', 'short'] as const;
const LONGEST_NS = 1e15;

function checkRange(what: string, given: number | undefined, min: number, max: number): void {
  if (typeof given !== 'number' || !(given >= min && given <= max))
    throw badArgument(what, `a number from ${min} to ${max}`, given);
}

/** @internal */
export function checkFaultOptions(options: FaultOptions): void {
  knownKeys('faults', options, ['direction', ...CHANCES, 'delayNs', 'jitterNs', 'bitsPerSecond', 'flap', 'seed']);
  const { direction = 'out', delayNs = 0, jitterNs = 0, bitsPerSecond = 1, flap, seed = 0 } = options;
  oneOf('the direction of faults', direction, ['in', 'out', 'both']);
  for (const chance of CHANCES) checkRange(chance, options[chance] ?? 0, 0, 1);
  checkRange('delayNs', delayNs, 0, LONGEST_NS);
  checkRange('jitterNs', jitterNs, 0, LONGEST_NS);
  checkRange('bitsPerSecond', bitsPerSecond, 1, 1e15);
  integerIn('seed', seed, 0, Number.MAX_SAFE_INTEGER);
  if (flap === undefined) return;
  knownKeys('flap', flap, ['upNs', 'downNs']);
  checkRange('flap.upNs', flap.upNs, 1, LONGEST_NS);
  checkRange('flap.downNs', flap.downNs, 1, LONGEST_NS);
}
