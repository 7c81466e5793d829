import { OdpError } from '../base/errors.js';
import { plainText } from '../base/text.js';

export type FaultKind =
  | 'out-of-bounds'
  | 'misaligned'
  | 'uninitialised'
  | 'use-after-free'
  | 'double-free'
  | 'in-flight'
  | 'race'
  | 'barrier-divergence'
  | 'step-budget';

/** Where a fault happened, as far as each item applies. */
export interface FaultPlace {
  kernel?: string;
  file?: string;
  line?: number;
  block?: number;
  /** Within the block. */
  thread?: number;
  buffer?: string;
  /** In bytes, from the start of the packet for an access to a packet, and otherwise of the buffer. */
  offset?: number;
  packet?: number;
}

/** A bug in a kernel or in the use of a device. Its code is `DEVICE_FAULT`. */
export class DeviceFault extends OdpError {
  override readonly name: string = 'DeviceFault';

  constructor(
    readonly kind: FaultKind,
    what: string,
    readonly place: FaultPlace,
  ) {
    super('DEVICE_FAULT', plainText(`${kind}: ${what} (${describePlace(place)})`));
  }
}

function describePlace({ kernel, file, line, block, thread, buffer, offset, packet }: FaultPlace): string {
  const parts = { kernel, at: file && `${file}:${line}`, block, thread, buffer, offset, packet };
  return Object.entries(parts)
    .filter(([, value]) => value !== undefined)
    .map(([label, value]) => `${label} ${value}`)
    .join(', ');
}
