// The addresses that transport checksums cover. `l3` and `l4` are the indices of the IP header and of what it carries.
import { fold, onesSum } from './checksum.js';
import { extensionSize, Ip4, Ip6, IpProtocol, ipv4HeaderSize, isIpv6Extension } from './wire.js';

const enum Ipv4Option {
  End = 0,
  NoOperation = 1,
  LooseRoute = 131,
  StrictRoute = 137,
}

const enum Ipv6Option {
  Pad1 = 0,
  HomeAddress = 201,
}

const enum RoutingType {
  Source = 0,
  Mobile = 2,
  Segment = 4,
}

export function addressSize(bytes: Uint8Array, l3: number): number {
  return bytes[l3] >> 4 === 6 ? 16 : 4;
}

/** The last address of an unfinished source route (RFC 791), or -1. */
function lastIpv4Hop(bytes: Uint8Array, l3: number): number {
  const end = l3 + ipv4HeaderSize(bytes, l3);
  for (let at = l3 + Ip4.Size; at + 2 < end && bytes[at] !== Ipv4Option.End;) {
    const option = bytes[at];
    const size = option === Ipv4Option.NoOperation ? 1 : bytes[at + 1];
    if (size === 0 || at + size > end) break;
    const isRoute = option === Ipv4Option.LooseRoute || option === Ipv4Option.StrictRoute;
    const pointer = bytes[at + 2];
    if (isRoute && size >= 7 && pointer >= 4 && pointer <= size && (pointer & 3) === 0) return at + size - 4;
    at += size;
  }
  return -1;
}

/** The first whole extension header of the `wanted` kind, or -1. */
function findExtension(bytes: Uint8Array, l3: number, l4: number, wanted: IpProtocol): number {
  let protocol = bytes[l3 + Ip6.Next];
  for (let at = l3 + Ip6.Size; isIpv6Extension(protocol) || protocol === IpProtocol.Ah;) {
    const next = at + extensionSize(bytes, at, protocol);
    if (at >= l4 || next > l4) break;
    if (protocol === wanted) return at;
    protocol = bytes[at];
    at = next;
  }
  return -1;
}

/** The final destination in a routing header that has segments left (RFC 8200, section 8.1), or -1. */
function lastIpv6Hop(bytes: Uint8Array, l3: number, l4: number): number {
  const at = findExtension(bytes, l3, l4, IpProtocol.Routing);
  if (at < 0 || bytes[at + 3] === 0) return -1;
  const addresses = bytes[at + 1] >> 1;
  const type = bytes[at + 2];
  if (addresses === 0) return -1;
  // A segment list is stored backwards (RFC 8754).
  if (type === RoutingType.Segment || type === RoutingType.Mobile) return at + 8;
  return type === RoutingType.Source ? at + 8 + 16 * (addresses - 1) : -1;
}

/** A mobile node's home address (RFC 6275, section 6.3), or -1. */
function homeAddress(bytes: Uint8Array, l3: number, l4: number): number {
  const header = findExtension(bytes, l3, l4, IpProtocol.DestinationOptions);
  if (header < 0) return -1;
  const end = header + extensionSize(bytes, header, IpProtocol.DestinationOptions);
  for (let at = header + 2; at + 18 <= end; at += bytes[at] === Ipv6Option.Pad1 ? 1 : 2 + bytes[at + 1]) {
    if (bytes[at] === Ipv6Option.HomeAddress) return at + 2;
  }
  return -1;
}

/** The index of the source address that the transport checksum covers. */
export function originalSource(bytes: Uint8Array, l3: number, l4: number): number {
  if (addressSize(bytes, l3) === 4) return l3 + Ip4.Source;
  const home = l4 - l3 > Ip6.Size ? homeAddress(bytes, l3, l4) : -1;
  return home < 0 ? l3 + Ip6.Source : home;
}

/** The index of the destination address that the transport checksum covers. */
export function finalDestination(bytes: Uint8Array, l3: number, l4: number): number {
  if (addressSize(bytes, l3) === 4) {
    const hop = l4 - l3 > Ip4.Size ? lastIpv4Hop(bytes, l3) : -1;
    return hop < 0 ? l3 + Ip4.Destination : hop;
  }
  const hop = l4 - l3 > Ip6.Size ? lastIpv6Hop(bytes, l3, l4) : -1;
  return hop < 0 ? l3 + Ip6.Destination : hop;
}

export function pseudoAddressSum(bytes: Uint8Array, l3: number, l4: number): number {
  const size = addressSize(bytes, l3);
  const source = originalSource(bytes, l3, l4);
  const destination = finalDestination(bytes, l3, l4);
  return fold(onesSum(bytes, source, source + size) + onesSum(bytes, destination, destination + size));
}
