import { Kind } from './layout.js';

/** In the order of `Kind`. */
export const EVENT_TYPES = [
  'packet',
  'buffer',
  'timeout',
  'packet-vector',
  'event-vector',
  'tx-completion',
  'dma-completion',
] as const;

export type EventType = (typeof EVENT_TYPES)[number];

/** @internal */
export function typeOfKind(kind: Kind): EventType {
  return EVENT_TYPES[kind - Kind.Packet];
}

/** @internal */
export function kindOfType(type: EventType): Kind {
  return EVENT_TYPES.indexOf(type) + Kind.Packet;
}

/** @internal */
export function isVector(kind: Kind): boolean {
  return kind === Kind.PacketVector || kind === Kind.EventVector;
}
