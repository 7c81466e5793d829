import type { Counters } from '../base/counters.js';

/** A port, and each of its queues, has one set of these for each direction. */
export const enum Stat {
  Packets,
  Octets,
  Discards,
  Errors,
}

/** Octets include the Ethernet header. A faulty frame counts in `errors` alone. */
export interface QueueStats {
  packets: number;
  octets: number;
  discards: number;
  errors: number;
}

export interface PktioStats {
  inPackets: number;
  inOctets: number;
  inDiscards: number;
  inErrors: number;
  outPackets: number;
  outOctets: number;
  outDiscards: number;
  outErrors: number;
}

export function sumStats(sets: readonly Counters[]): QueueStats {
  const total = (stat: Stat) => sets.reduce((sum, counters) => sum + counters.read(stat), 0);
  return {
    packets: total(Stat.Packets),
    octets: total(Stat.Octets),
    discards: total(Stat.Discards),
    errors: total(Stat.Errors),
  };
}

export function portStats(input: QueueStats, output: QueueStats): PktioStats {
  return {
    inPackets: input.packets,
    inOctets: input.octets,
    inDiscards: input.discards,
    inErrors: input.errors,
    outPackets: output.packets,
    outOctets: output.octets,
    outDiscards: output.discards,
    outErrors: output.errors,
  };
}
