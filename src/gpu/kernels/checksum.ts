// Kernel source. Every lane reads the same headers, so all take the same branches and meet in `sum`.
import { Icmp, Ip4, Ip6, IpProtocol, Tcp, Udp } from '../../proto/wire.js';
import { DROP, group, PASS, type Bytes, type Verdict } from '../compiler/language.js';
import { extensionSize, hasIpv6Header, ipv4End, ipv4HeaderSize, ipv6End, networkOffset } from './headers.js';

export const MIN_LENGTH = 14;
export const GROUP_SIZE = 32;

const GOOD = 0xffff;
const END_OF_OPTIONS = 0;
const NO_OPERATION = 1;
const LOOSE_ROUTE = 131;
const STRICT_ROUTE = 137;

function halves(word: number): number {
  return (word & 0xffff) + (word >>> 16);
}

function fold(total: number): number {
  return halves(halves(total));
}

/** The ones' complement sum of big-endian words (RFC 1071). The lanes take 16 bytes each in turn. */
function sum(bytes: Bytes): number {
  let total = 0;
  for (let chunk = group.lane; chunk < bytes.chunks; chunk += group.size) {
    const [first, second, third, fourth] = bytes.loadChunk(chunk);
    total = halves(total) + halves(first) + halves(second) + halves(third) + halves(fourth);
  }
  // Chunks are little-endian. From an odd address, that has already put each byte in the other half.
  const folded = fold(group.sum(total));
  return bytes.skew & 1 ? folded : (folded >>> 8) | ((folded & 0xff) << 8);
}

/** A source route puts another destination in the pseudo-header. */
function hasSourceRoute(options: Bytes): boolean {
  for (let at = 0; at + 1 < options.length;) {
    const option = options.load8(at);
    if (option === LOOSE_ROUTE || option === STRICT_ROUTE) return true;
    const size = option === NO_OPERATION ? 1 : options.load8(at + 1);
    if (option === END_OF_OPTIONS || size === 0) break;
    at += size;
  }
  return false;
}

/** `addresses` are those of the pseudo-header: 8 bytes for IPv4 and 32 for IPv6. */
function verifySegment(segment: Bytes, protocol: number, addresses: Bytes): Verdict {
  const overIpv4 = addresses.length === 8;
  let length = segment.length;
  if (protocol === IpProtocol.Udp) {
    if (length < Udp.Size || segment.load16be(Udp.Length) < Udp.Size) return DROP;
    if (segment.load16be(Udp.Checksum) === 0) return overIpv4 ? PASS : DROP;
    length = Math.min(length, segment.load16be(Udp.Length));
  } else if (protocol === IpProtocol.Tcp) {
    if (length < Tcp.Size) return DROP;
  } else if (protocol !== (overIpv4 ? IpProtocol.Icmp : IpProtocol.Icmpv6)) return PASS;
  else if (length < Icmp.Checksum + 2) return DROP;
  const pseudoHeader = protocol === IpProtocol.Icmp ? 0 : sum(addresses) + protocol + length;
  return fold(pseudoHeader + sum(segment.view(0, length))) === GOOD ? PASS : DROP;
}

function verifyIpv4(frame: Bytes, l3: number, headerSize: number): Verdict {
  const header = frame.view(l3, headerSize);
  if (sum(header) !== GOOD) return DROP;
  const l4 = l3 + headerSize;
  const end = ipv4End(frame, l3);
  const isFragment = header.load16be(Ip4.Fragment) & (Ip4.MoreFragments | Ip4.FragmentOffset);
  if (isFragment || end < l4 || end > frame.length || hasSourceRoute(header.view(Ip4.Size))) return PASS;
  return verifySegment(frame.view(l4, end - l4), header.load8(Ip4.Protocol), header.view(Ip4.Source, 8));
}

/** Of the extension headers, hop-by-hop options alone can neither split the segment nor change its addresses. */
function verifyIpv6(frame: Bytes, l3: number): Verdict {
  const end = ipv6End(frame, l3);
  let l4 = l3 + Ip6.Size;
  let protocol = frame.load8(l3 + Ip6.Next);
  if (end > frame.length) return PASS;
  if (protocol === IpProtocol.HopByHop && l4 + Ip6.ExtensionSize <= end) {
    protocol = frame.load8(l4);
    l4 += extensionSize(frame, l4);
  }
  return l4 > end ? PASS : verifySegment(frame.view(l4, end - l4), protocol, frame.view(l3 + Ip6.Source, 32));
}

/** Drops a frame with a wrong IPv4, TCP, UDP, ICMP or ICMPv6 checksum. What cannot be verified passes. */
export default function checksum(frame: Bytes): Verdict {
  const l3 = networkOffset(frame);
  const headerSize = ipv4HeaderSize(frame, l3);
  if (headerSize > 0) return verifyIpv4(frame, l3, headerSize);
  return hasIpv6Header(frame, l3) ? verifyIpv6(frame, l3) : PASS;
}
