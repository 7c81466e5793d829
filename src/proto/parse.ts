// ODP's packet parser: flags, errors and the offsets of the outermost layers.
import { ipPacketEnd, isIpv4ChecksumGood, isL4ChecksumGood } from './header-checksums.js';
import {
  Eth,
  EtherType,
  etherTypeOfIp,
  extensionSize,
  Ip4,
  Ip6,
  IpProtocol,
  ipv4HeaderSize,
  isIpv6Extension,
  isMpls,
  isSnap,
  isVlanTag,
  read16,
  Sctp,
  Tcp,
  tcpHeaderSize,
  Udp,
} from './wire.js';

/** The last layer to parse. Parsing a layer also finds where the next one starts. */
export const enum Layer {
  None,
  L2,
  L3,
  L4,
  All,
}

export const enum Flag {
  L2 = 1 << 0,
  L3 = 1 << 1,
  L4 = 1 << 2,
  Eth = 1 << 3,
  EthBroadcast = 1 << 4,
  EthMulticast = 1 << 5,
  Jumbo = 1 << 6,
  Vlan = 1 << 7,
  VlanQinq = 1 << 8,
  Mpls = 1 << 9,
  Arp = 1 << 10,
  Ipv4 = 1 << 11,
  Ipv6 = 1 << 12,
  IpBroadcast = 1 << 13,
  IpMulticast = 1 << 14,
  IpFragment = 1 << 15,
  /** A fragment but the first. It has its protocol's flag, as in ODP, but no such header. */
  LaterFragment = 1 << 16,
  IpOptions = 1 << 17,
  /** The IP length is 0, as segmentation offload leaves it. The frame's length stands in. */
  IpLengthZero = 1 << 18,
  Ipsec = 1 << 19,
  IpsecAh = 1 << 20,
  IpsecEsp = 1 << 21,
  Udp = 1 << 22,
  Tcp = 1 << 23,
  Sctp = 1 << 24,
  Icmp = 1 << 25,
  NoNextHeader = 1 << 26,
}

export const enum ErrorFlag {
  SnapLength = 1 << 0,
  Ip = 1 << 1,
  L3ChecksumBad = 1 << 2,
  Udp = 1 << 3,
  Tcp = 1 << 4,
  Sctp = 1 << 5,
  L4ChecksumBad = 1 << 6,
  /** The frame ended, on the wire, inside its TCP, UDP or SCTP header. ODP's ports drop such a frame. */
  L4HeaderCut = 1 << 7,
  L3ChecksumDone = 1 << 8,
  L4ChecksumDone = 1 << 9,

  AnyL2 = SnapLength,
  AnyL3 = Ip | L3ChecksumBad,
  AnyL4 = Udp | Tcp | Sctp | L4ChecksumBad | L4HeaderCut,
  Any = AnyL2 | AnyL3 | AnyL4,
}

/** The checksums to verify. */
export const enum Check {
  None = 0,
  Ipv4 = 1 << 0,
  Udp = 1 << 1,
  Tcp = 1 << 2,
  Sctp = 1 << 3,
}

export const enum Offset {
  Unset = 0xffff,
}

const enum Port {
  IpsecNatTraversal = 4500,
}

/** What the parser found. Offsets count from the frame's start. Make one and reuse it. */
export class Parsed {
  flags = 0;
  errors = 0;
  l2Offset: number = Offset.Unset;
  l3Offset: number = Offset.Unset;
  l4Offset: number = Offset.Unset;
  /** The protocol at `l4Offset`. */
  protocol: number = IpProtocol.None;
  /** The offset at which the IP packet ends, by its own account. Set with `l4Offset`. */
  ipEnd = 0;

  /** Makes the offsets count from `distance` bytes before the frame's start. */
  moveBy(distance: number): void {
    this.l2Offset = Math.min(this.l2Offset + distance, Offset.Unset);
    this.l3Offset = Math.min(this.l3Offset + distance, Offset.Unset);
    this.l4Offset = Math.min(this.l4Offset + distance, Offset.Unset);
    this.ipEnd += distance;
  }
}

/**
 * Parses the `length` bytes of an Ethernet frame at `start`. The bytes that a snapped frame lacks of its `wireLength`
 * are no error, and leave its checksums unverified.
 */
export function parseFrame(
  bytes: Uint8Array,
  start: number,
  length: number,
  layer: Layer,
  checks: number,
  out: Parsed,
  wireLength: number = length,
): void {
  reset(out);
  if (layer === Layer.None) return;
  const type = parseEthernet(bytes, start, length, wireLength, out);
  if (layer !== Layer.L2) parseNetwork(bytes, start, length, wireLength, type, layer, checks, out);
}

/** Like {@link parseFrame}, for bytes that begin with the header that `type` names. */
export function parseIp(
  bytes: Uint8Array,
  start: number,
  length: number,
  type: EtherType.Ipv4 | EtherType.Ipv6,
  layer: Layer,
  checks: number,
  out: Parsed,
  wireLength: number = length,
): void {
  reset(out);
  out.l3Offset = 0;
  if (layer > Layer.L2) parseNetwork(bytes, start, length, wireLength, type, layer, checks, out);
}

function reset(out: Parsed): void {
  out.flags = out.errors = 0;
  out.l2Offset = out.l3Offset = out.l4Offset = Offset.Unset;
  out.protocol = IpProtocol.None;
}

/** Returns the EtherType of what lies at `l3Offset`, or 0. */
function parseEthernet(bytes: Uint8Array, start: number, length: number, wireLength: number, out: Parsed): number {
  out.l2Offset = 0;
  out.flags = Flag.L2;
  if (length < Eth.Size) return 0;
  let flags = wireLength > Eth.MaxFrame ? Flag.L2 | Flag.Eth | Flag.Jumbo : Flag.L2 | Flag.Eth;
  if (bytes[start] & 1) flags |= allOnes(bytes, start, 6) ? Flag.EthMulticast | Flag.EthBroadcast : Flag.EthMulticast;
  out.flags = flags;
  out.l3Offset = Eth.Size;
  const type = read16(bytes, start + Eth.Type);
  return type === EtherType.Ipv4 ? type : parseShims(bytes, start, length, wireLength, type, out);
}

function allOnes(bytes: Uint8Array, start: number, count: number): boolean {
  for (let index = 0; index < count; index++) if (bytes[start + index] !== 0xff) return false;
  return true;
}

/** Skips what may stand between Ethernet and the network layer: VLAN tags, LLC/SNAP and MPLS labels. */
function parseShims(
  bytes: Uint8Array,
  start: number,
  length: number,
  wireLength: number,
  type: number,
  out: Parsed,
): number {
  const limit = Math.min(length, Offset.Unset - 1);
  while (isVlanTag(type) || type < EtherType.Min) {
    const at = out.l3Offset;
    if (type < EtherType.Min) {
      if (at + type > wireLength) out.errors |= ErrorFlag.SnapLength;
      if (out.errors !== 0 || at + Eth.SnapSize > limit || !isSnap(bytes, start + at)) return 0;
      out.l3Offset += Eth.SnapSize;
    } else if (at + Eth.TagSize > limit) {
      out.flags = Flag.L2;
      out.l3Offset = Offset.Unset;
      return 0;
    } else {
      out.flags |= type !== EtherType.Vlan || out.flags & Flag.Vlan ? Flag.Vlan | Flag.VlanQinq : Flag.Vlan;
      out.l3Offset += Eth.TagSize;
    }
    type = read16(bytes, start + out.l3Offset - 2);
  }
  return isMpls(type) ? parseMpls(bytes, start, limit, out) : type;
}

function parseMpls(bytes: Uint8Array, start: number, length: number, out: Parsed): number {
  out.flags |= Flag.Mpls;
  for (let next = out.l3Offset + Eth.LabelSize; next < length; next += Eth.LabelSize) {
    const isBottom = bytes[start + next - 2] & 1;
    if (!isBottom) continue;
    out.l3Offset = next;
    return etherTypeOfIp(bytes[start + next]);
  }
  return 0;
}

function parseNetwork(
  bytes: Uint8Array,
  start: number,
  length: number,
  wireLength: number,
  type: number,
  layer: Layer,
  checks: number,
  out: Parsed,
): void {
  if (type === EtherType.Ipv4) parseIpv4(bytes, start, length, wireLength, checks, out);
  else if (type === EtherType.Ipv6) parseIpv6(bytes, start, length, wireLength, out);
  else if (type === EtherType.Arp) out.flags |= Flag.L3 | Flag.Arp;
  if (layer === Layer.L3 || out.l4Offset === Offset.Unset) return;
  parseTransport(bytes, start, length, wireLength, out);
  if (checks > Check.Ipv4) verifyTransport(bytes, start, length, checks, out);
}

/** Ends the parse at an IP header that needs the bytes up to `needed`. It is at fault unless they were snapped off. */
function stopAtIp(needed: number, wireLength: number, out: Parsed): void {
  if (needed > wireLength) out.errors |= ErrorFlag.Ip;
}

function parseIpv4(bytes: Uint8Array, start: number, length: number, wireLength: number, checks: number, out: Parsed) {
  const l3 = out.l3Offset;
  const at = start + l3;
  out.flags |= Flag.L3 | Flag.Ipv4;
  if (l3 + Ip4.Size > length) return stopAtIp(l3 + Ip4.Size, wireLength, out);
  const l4 = l3 + ipv4HeaderSize(bytes, at);
  const totalLength = read16(bytes, at + Ip4.Length);
  const end = totalLength === 0 ? wireLength : l3 + totalLength;
  if (bytes[at] >> 4 !== 4 || l4 < l3 + Ip4.Size || end < l4 || end > wireLength) {
    out.errors |= ErrorFlag.Ip;
    return;
  }
  if (l4 > length || l4 >= Offset.Unset) return;
  if (checks & Check.Ipv4 && !verifyIpv4(bytes, at, out)) return;
  const fragment = read16(bytes, at + Ip4.Fragment) & (Ip4.MoreFragments | Ip4.FragmentOffset);
  const isPlain = fragment === 0 && l4 === l3 + Ip4.Size && totalLength !== 0 && bytes[at + Ip4.Destination] < 224;
  if (!isPlain) out.flags |= rareIpv4Flags(bytes, at, fragment);
  out.l4Offset = l4;
  out.protocol = bytes[at + Ip4.Protocol];
  out.ipEnd = end;
}

function verifyIpv4(bytes: Uint8Array, at: number, out: Parsed): boolean {
  const isGood = isIpv4ChecksumGood(bytes, at);
  out.errors |= isGood ? ErrorFlag.L3ChecksumDone : ErrorFlag.L3ChecksumDone | ErrorFlag.L3ChecksumBad | ErrorFlag.Ip;
  return isGood;
}

function rareIpv4Flags(bytes: Uint8Array, at: number, fragment: number): number {
  let flags = 0;
  if (ipv4HeaderSize(bytes, at) > Ip4.Size) flags |= Flag.IpOptions;
  if (read16(bytes, at + Ip4.Length) === 0) flags |= Flag.IpLengthZero;
  if (fragment !== 0) flags |= Flag.IpFragment;
  if (fragment & Ip4.FragmentOffset) flags |= Flag.LaterFragment;
  if (bytes[at + Ip4.Destination] >> 4 === 0xe) flags |= Flag.IpMulticast;
  if (allOnes(bytes, at + Ip4.Destination, 4)) flags |= Flag.IpBroadcast;
  return flags;
}

function parseIpv6(bytes: Uint8Array, start: number, length: number, wireLength: number, out: Parsed): void {
  const at = start + out.l3Offset;
  let l4 = out.l3Offset + Ip6.Size;
  out.flags |= Flag.L3 | Flag.Ipv6;
  if (l4 > length) return stopAtIp(l4, wireLength, out);
  const end = ipPacketEnd(bytes, at, start + wireLength) - start;
  if (bytes[at] >> 4 !== 6 || end > wireLength) {
    out.errors |= ErrorFlag.Ip;
    return;
  }
  if (bytes[at + Ip6.Destination] === 0xff) out.flags |= Flag.IpMulticast;
  if (end > l4 && read16(bytes, at + Ip6.PayloadLength) === 0) out.flags |= Flag.IpLengthZero;
  let protocol = bytes[at + Ip6.Next];
  while (isIpv6Extension(protocol) && !(out.flags & Flag.LaterFragment)) {
    const extension = start + l4;
    out.flags |= Flag.IpOptions;
    if (l4 + Ip6.ExtensionSize > length) return stopAtIp(l4 + Ip6.ExtensionSize, end, out);
    if (protocol === IpProtocol.Fragment) {
      out.flags |= Flag.IpFragment;
      if (read16(bytes, extension + 2) & Ip6.FragmentOffset) out.flags |= Flag.LaterFragment;
    }
    l4 += extensionSize(bytes, extension, protocol);
    protocol = bytes[extension];
  }
  if (l4 > end || l4 > length || l4 >= Offset.Unset) return stopAtIp(l4, end, out);
  out.l4Offset = l4;
  out.protocol = protocol;
  out.ipEnd = end;
}

function parseTransport(bytes: Uint8Array, start: number, length: number, wireLength: number, out: Parsed): void {
  const at = start + out.l4Offset;
  if (out.protocol === IpProtocol.Udp) {
    out.flags |= Flag.L4 | Flag.Udp;
    if (!hasHeader(Udp.Size, length, wireLength, out)) return;
    if (read16(bytes, at + Udp.Length) < Udp.Size) out.errors |= ErrorFlag.Udp;
    else if (read16(bytes, at + 2) === Port.IpsecNatTraversal) noteEspInUdp(bytes, at, start + length, out);
  } else if (out.protocol === IpProtocol.Tcp) {
    out.flags |= Flag.L4 | Flag.Tcp;
    if (hasHeader(Tcp.Size, length, wireLength, out) && tcpHeaderSize(bytes, at) < Tcp.Size) {
      out.errors |= ErrorFlag.Tcp;
    }
  } else if (out.protocol === IpProtocol.Sctp) {
    out.flags |= Flag.L4 | Flag.Sctp;
    hasHeader(Sctp.Size, length, wireLength, out);
  } else {
    out.flags |= otherTransportFlags(out.protocol);
  }
}

/** Whether a transport header of `size` bytes can be read. Flags one that was cut short on the wire. */
function hasHeader(size: number, length: number, wireLength: number, out: Parsed): boolean {
  if (out.flags & Flag.LaterFragment) return false;
  if (out.l4Offset + size <= length) return true;
  if (out.l4Offset + size > wireLength) out.errors |= ErrorFlag.L4HeaderCut;
  return false;
}

/** ESP shares its UDP port with IKE, whose messages begin with four zero bytes (RFC 3948). */
function noteEspInUdp(bytes: Uint8Array, at: number, end: number, out: Parsed): void {
  const marker = at + Udp.Size;
  if (marker + 4 > end || read16(bytes, at + Udp.Length) < Udp.Size + 4) return;
  if (read16(bytes, marker) !== 0 || read16(bytes, marker + 2) !== 0) out.flags |= Flag.Ipsec;
}

function otherTransportFlags(protocol: number): number {
  switch (protocol) {
    case IpProtocol.Icmp:
    case IpProtocol.Icmpv6:
      return Flag.L4 | Flag.Icmp;
    case IpProtocol.Ah:
      return Flag.L4 | Flag.Ipsec | Flag.IpsecAh;
    case IpProtocol.Esp:
      return Flag.L4 | Flag.Ipsec | Flag.IpsecEsp;
    case IpProtocol.NoNext:
      return Flag.L4 | Flag.NoNextHeader;
    case IpProtocol.Ipv4:
      return Flag.L4;
    default:
      return 0;
  }
}

function verifyTransport(bytes: Uint8Array, start: number, length: number, checks: number, out: Parsed): void {
  if (out.flags & Flag.IpFragment || out.errors & ErrorFlag.Any || out.ipEnd > length) return;
  if (out.flags & Flag.Udp && checks & Check.Udp) verifySegment(bytes, start, Udp.Size, ErrorFlag.Udp, out);
  else if (out.flags & Flag.Tcp && checks & Check.Tcp) verifySegment(bytes, start, Tcp.Size, ErrorFlag.Tcp, out);
  else if (out.flags & Flag.Sctp && checks & Check.Sctp) verifySegment(bytes, start, Sctp.Size, ErrorFlag.Sctp, out);
}

function verifySegment(bytes: Uint8Array, start: number, headerSize: number, error: ErrorFlag, out: Parsed): void {
  out.errors |= ErrorFlag.L4ChecksumDone;
  if (out.l4Offset + headerSize > out.ipEnd || !isSegmentGood(bytes, start, out)) {
    out.errors |= ErrorFlag.L4ChecksumBad | error;
  }
}

function isSegmentGood(bytes: Uint8Array, start: number, out: Parsed): boolean {
  const l4 = start + out.l4Offset;
  let end = start + out.ipEnd;
  if (out.protocol === IpProtocol.Udp) {
    if (read16(bytes, l4 + Udp.Checksum) === 0) return (out.flags & Flag.Ipv4) !== 0;
    end = Math.min(end, l4 + read16(bytes, l4 + Udp.Length));
  }
  return isL4ChecksumGood(bytes, start + out.l3Offset, l4, end, out.protocol);
}
