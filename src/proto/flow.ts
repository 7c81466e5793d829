import { formatIpv4, formatIpv6 } from './address.js';
import type { Dissection } from './dissection.js';
import type { Field } from './field.js';
import { type Header, Kind } from './header.js';
import { kindOfIpProtocol } from './next-header.js';
import { Eth, EtherType, Ip4, Ip6, IpProtocol, read16, read32 } from './wire.js';

/** Where things lie in the commonest frame: untagged IPv4 without options. */
export const enum Plain {
  L3 = Eth.Size,
  L4 = L3 + Ip4.Size,
  /** The frame is known to reach this far, which takes in the ports. */
  Size = L4 + 4,
}

/** Whether the `length` bytes at `start` are such a frame, and no later fragment. Its fields need no dissection. */
export function isPlainIpv4(view: DataView, start: number, length: number): boolean {
  if (length < Plain.Size || view.getInt32(start + Eth.Type) >> 8 !== ((EtherType.Ipv4 << 8) | 0x45)) return false;
  const isFirst = (view.getUint16(start + Plain.L3 + Ip4.Fragment) & Ip4.FragmentOffset) === 0;
  return isFirst && view.getUint16(start + Plain.L3 + Ip4.Length) >= Plain.Size - Plain.L3;
}

/** The index of a numeric field that such a frame is sure to have, or -1 if it takes a dissection to tell. */
export function plainFieldStart(view: DataView, start: number, length: number, field: Field): number {
  const { kind, offset } = field;
  if (!field.isNumber || !isPlainIpv4(view, start, length)) return -1;
  // Of IPv4's fields that may move or be missing, only the destination is there without options.
  if (kind === Kind.Ipv4) return field.isFixed || field.name === 'ip.dst' ? start + Plain.L3 + offset : -1;
  const isPort = field.isFixed && offset + field.size <= Plain.Size - Plain.L4;
  const protocol = view.getUint8(start + Plain.L3 + Ip4.Protocol);
  return isPort && hasPorts(protocol) && kind === kindOfIpProtocol(protocol) ? start + Plain.L4 + offset : -1;
}

function hasPorts(protocol: number): boolean {
  return protocol === IpProtocol.Udp || protocol === IpProtocol.Tcp || protocol === IpProtocol.Sctp;
}

/** The addresses, protocol and ports of a packet's outermost IP header. */
export class Flow {
  version: 4 | 6 = 4;
  /** What IP carries, after any extension or authentication headers: 6 for TCP, 17 for UDP. */
  protocol = 0;
  /** An IPv4 address as an unsigned number, and 0 under IPv6. */
  src = 0;
  dst = 0;
  /** An IPv6 address. It means nothing under IPv4. */
  readonly src6 = new Uint8Array(16);
  readonly dst6 = new Uint8Array(16);
  /** Of TCP, UDP or SCTP. Later fragments and other protocols have none. */
  srcPort: number | undefined = undefined;
  dstPort: number | undefined = undefined;

  /** Like `17 192.0.2.1:53 > 198.51.100.1:40001`. It serves as a key in a `Map`. */
  toString(): string {
    return `${this.protocol} ${this.endpoint(this.src, this.src6, this.srcPort)} > ${this.endpoint(this.dst, this.dst6, this.dstPort)}`;
  }

  /** @internal Of a frame that `isPlainIpv4`. */
  loadPlain(view: DataView, start: number): this {
    const protocol = view.getUint8(start + Plain.L3 + Ip4.Protocol);
    this.version = 4;
    this.protocol = protocol;
    this.src = view.getUint32(start + Plain.L3 + Ip4.Source);
    this.dst = view.getUint32(start + Plain.L3 + Ip4.Destination);
    if (hasPorts(protocol)) {
      this.srcPort = view.getUint16(start + Plain.L4);
      this.dstPort = view.getUint16(start + Plain.L4 + 2);
    } else {
      this.srcPort = this.dstPort = undefined;
    }
    return this;
  }

  /** @internal Of a frame that was dissected without entering tunnels. */
  load(frame: Dissection): this | undefined {
    const { bytes, last } = frame;
    const ip = last.ip ?? last;
    if (!this.loadAddresses(ip)) return undefined;
    this.protocol = bytes[ip.start + (ip.kind === Kind.Ipv4 ? Ip4.Protocol : Ip6.Next)];
    for (let position = 1; position < frame.count; position++) {
      const { kind, start } = frame.headers[position];
      if (kind >= Kind.HopByHop && kind <= Kind.Ah) this.protocol = bytes[start];
    }
    const isKnown = last.kind >= Kind.Tcp && last.kind <= Kind.Sctp && last.has(4);
    this.srcPort = isKnown ? read16(bytes, last.start) : undefined;
    this.dstPort = isKnown ? read16(bytes, last.start + 2) : undefined;
    return this;
  }

  private loadAddresses(ip: Header): boolean {
    const { bytes, start } = ip;
    if (ip.kind === Kind.Ipv4 && ip.has(Ip4.Size)) {
      this.version = 4;
      this.src = read32(bytes, start + Ip4.Source);
      this.dst = read32(bytes, start + Ip4.Destination);
      return true;
    }
    if (ip.kind !== Kind.Ipv6 || !ip.has(Ip6.Size)) return false;
    this.version = 6;
    this.src = this.dst = 0;
    for (let index = 0; index < 16; index++) {
      this.src6[index] = bytes[start + Ip6.Source + index];
      this.dst6[index] = bytes[start + Ip6.Destination + index];
    }
    return true;
  }

  private endpoint(ipv4: number, ipv6: Uint8Array, port: number | undefined): string {
    const address =
      this.version === 6 ? `[${formatIpv6(ipv6)}]` : formatIpv4(Uint8Array.of(ipv4 >> 24, ipv4 >> 16, ipv4 >> 8, ipv4));
    return port === undefined ? address : `${address}:${port}`;
  }
}
