import { badArgument, knownKeys } from '../base/validate.js';
import type { Packet } from '../pools/handles.js';
import { Field } from '../pools/layout.js';
import type { Packets } from '../pools/packets.js';
import { isPlainIpv4, Plain } from '../proto/flow.js';
import { Check, ErrorFlag, Flag, Layer, Offset, Parsed, parseFrame } from '../proto/parse.js';
import { toeplitz } from '../proto/toeplitz.js';
import { Ip4, Ip6, IpProtocol, read16 } from '../proto/wire.js';

/** What a flow hash covers. `ipv4` is the two addresses, and `ipv4Udp` those and the two ports. */
export interface HashFields {
  ipv4?: boolean;
  ipv4Udp?: boolean;
  ipv4Tcp?: boolean;
  ipv6?: boolean;
  ipv6Udp?: boolean;
  ipv6Tcp?: boolean;
}

const FIELD_NAMES = ['ipv4', 'ipv4Udp', 'ipv4Tcp', 'ipv6', 'ipv6Udp', 'ipv6Tcp'] as const;

/** In the order of `FIELD_NAMES`. */
const enum Cover {
  Addresses = 1,
  Udp = 2,
  Tcp = 4,
  Ipv6Shift = 3,
}

const PORT_BYTES = 4;
/** How far into a packet in several pieces the headers are looked for. */
const HEADER_BYTES = 512;

/** @internal `true` stands for every field. Returns what `FlowHash` takes, which is 0 for no hashing. */
export function hashBits(fields: boolean | HashFields): number {
  if (typeof fields === 'boolean') return fields ? (1 << FIELD_NAMES.length) - 1 : 0;
  if (typeof fields !== 'object' || fields === null) throw badArgument('hash', 'true, or the fields to hash', fields);
  knownKeys('the fields to hash', fields, FIELD_NAMES);
  return FIELD_NAMES.reduce((bits, name, bit) => (fields[name] ? bits | (1 << bit) : bits), 0);
}

/**
 * @internal A NIC's receive side scaling: the Toeplitz hash of a frame's addresses and ports, found in its bytes.
 * Fragments go by their addresses, so that those of a datagram stay together. What no field covers hashes to 0.
 */
export class FlowHash {
  private readonly parsed = new Parsed();
  private readonly headers = new Uint8Array(HEADER_BYTES);

  constructor(
    private readonly packets: Packets,
    private readonly bits: number,
  ) {}

  /** Signed. The frame starts `skip` bytes into the packet, which has at least as many. */
  of(packet: Packet, skip = 0): number {
    const { words, bytes, view } = this.packets.memory;
    const head = this.packets.descriptor(packet);
    const start = words[head + Field.Data] + skip;
    const segLen = words[head + Field.SegLen] - skip;
    if (isPlainIpv4(view, start, segLen)) {
      const l3 = start + Plain.L3;
      const isWhole = (read16(bytes, l3 + Ip4.Fragment) & Ip4.MoreFragments) === 0;
      const protocol = isWhole ? bytes[l3 + Ip4.Protocol] : IpProtocol.None;
      return hashHeaders(bytes, l3 + Ip4.Source, 4, start + Plain.L4, protocol, this.bits);
    }
    const len = words[head + Field.Len] - skip;
    const wireLen = len + words[head + Field.Snapped];
    if (segLen >= Math.min(len, HEADER_BYTES)) return this.ofFrame(bytes, start, segLen, wireLen);
    const headers = this.headers.subarray(0, len);
    this.packets.copyToMem(packet, skip, headers);
    return this.ofFrame(this.headers, 0, headers.length, wireLen);
  }

  /** Which of `queues` queues the packet's flow belongs to. */
  queueOf(packet: Packet, queues: number, skip = 0): number {
    return (this.of(packet, skip) & 0xffff) % queues;
  }

  private ofFrame(bytes: Uint8Array, start: number, length: number, wireLen: number): number {
    const { parsed, bits } = this;
    parseFrame(bytes, start, length, Layer.L3, Check.None, parsed, wireLen);
    if (parsed.l4Offset === Offset.Unset || parsed.errors & ErrorFlag.Any) return 0;
    const hasPorts = !(parsed.flags & Flag.IpFragment) && parsed.l4Offset + PORT_BYTES <= length;
    const protocol = hasPorts ? parsed.protocol : IpProtocol.None;
    const l3 = start + parsed.l3Offset;
    const l4 = start + parsed.l4Offset;
    if (parsed.flags & Flag.Ipv4) return hashHeaders(bytes, l3 + Ip4.Source, 4, l4, protocol, bits);
    return hashHeaders(bytes, l3 + Ip6.Source, 16, l4, protocol, bits >> Cover.Ipv6Shift);
  }
}

function hashHeaders(bytes: Uint8Array, source: number, size: number, l4: number, protocol: number, bits: number) {
  const withPorts =
    (protocol === IpProtocol.Udp && (bits & Cover.Udp) !== 0) ||
    (protocol === IpProtocol.Tcp && (bits & Cover.Tcp) !== 0);
  if (!withPorts && (bits & Cover.Addresses) === 0) return 0;
  const hash = toeplitz(bytes, source, source + 2 * size, 0);
  return withPorts ? hash ^ toeplitz(bytes, l4, l4 + PORT_BYTES, 2 * size) : hash;
}
