// How each header is stepped over: a step sets the header's size, and returns the kind of the next one.
import type { Dissection } from './dissection.js';
import { type Header, Kind } from './header.js';
import { ipPacketEnd } from './header-checksums.js';
import { kindOfEtherType, kindOfIpProtocol, kindOfIpVersion, kindOfPppProtocol, kindOfUdpPort } from './next-header.js';
import { stepErspan, stepGeneve, stepGre, stepGtp } from './tunnel-steps.js';
import {
  Eth,
  EtherType,
  extensionSize,
  Icmp,
  Ip4,
  Ip6,
  IpProtocol,
  ipv4HeaderSize,
  isSnap,
  read16,
  Sctp,
  Tcp,
  tcpHeaderSize,
  Udp,
} from './wire.js';

const enum Size {
  Llc = 3,
  ControlWord = 4,
  Pppoe = 6,
  Arp = 8,
  Vxlan = 8,
}

const FIRST_REGISTERED_PORT = 1024;

/** Destination unreachable, source quench, redirect, time exceeded and parameter problem, as bits by type. */
const ICMP_ERRORS = (1 << 3) | (1 << 4) | (1 << 5) | (1 << 11) | (1 << 12);

export function step(frame: Dissection, header: Header): Kind {
  switch (header.kind) {
    case Kind.Eth:
      return stepTyped(frame, header, Eth.Size);
    case Kind.Vlan:
    case Kind.ServiceVlan:
      return stepTyped(frame, header, Eth.TagSize);
    case Kind.Ipv4:
      return stepIpv4(frame, header);
    case Kind.Udp:
      return stepUdp(header);
    case Kind.Tcp:
      header.size = header.has(Tcp.Size) ? Math.max(Tcp.Size, tcpHeaderSize(header.bytes, header.start)) : Tcp.Size;
      return Kind.None;
    case Kind.Ipv6:
      return stepIpv6(frame, header);
    default:
      return stepRare(frame, header);
  }
}

function stepRare(frame: Dissection, header: Header): Kind {
  switch (header.kind) {
    case Kind.Llc:
      return stepLlc(header);
    case Kind.Mpls:
      return stepMpls(header);
    case Kind.ControlWord:
      return stepFixed(header, Size.ControlWord, Kind.Eth);
    case Kind.Pppoe:
      if (header.has(Size.Pppoe))
        frame.endAt(header, header.start + Size.Pppoe + read16(header.bytes, header.start + 4));
      return stepFixed(header, Size.Pppoe, Kind.Ppp);
    case Kind.Ppp:
      return stepPpp(header);
    case Kind.Arp:
      return stepArp(frame, header);
    case Kind.Sctp:
      return stepFixed(header, Sctp.Size, Kind.None);
    case Kind.Icmp:
    case Kind.Icmpv6:
      return stepIcmp(frame, header);
    case Kind.Gre:
      return stepGre(header);
    case Kind.Erspan:
      return stepErspan(header);
    case Kind.Vxlan:
      return stepFixed(header, Size.Vxlan, Kind.Eth);
    case Kind.Geneve:
      return stepGeneve(header);
    case Kind.Gtp:
      return stepGtp(header);
    default:
      return stepExtension(frame, header);
  }
}

function stepFixed(header: Header, size: number, next: Kind): Kind {
  header.size = size;
  return next;
}

/** Ethernet and its tags end in an EtherType, or in the length of an LLC frame. */
function stepTyped(frame: Dissection, header: Header, size: number): Kind {
  header.size = size;
  if (!header.has(size)) return Kind.None;
  const type = read16(header.bytes, header.start + size - 2);
  if (type >= EtherType.Min || type === 0) return kindOfEtherType(type);
  frame.endAt(header, header.start + size + type);
  return Kind.Llc;
}

function stepLlc(header: Header): Kind {
  const { bytes, start } = header;
  if (!header.has(Eth.SnapSize) || !isSnap(bytes, start)) return stepFixed(header, Size.Llc, Kind.None);
  // Under any other organisation's code, the type is that organisation's own.
  const isEtherType = read16(bytes, start + 3) === 0 && (bytes[start + 5] === 0 || bytes[start + 5] === 0xf8);
  return stepFixed(header, Eth.SnapSize, isEtherType ? kindOfEtherType(read16(bytes, start + 6)) : Kind.None);
}

/** What follows the last label is told by its first four bits (RFC 4928). */
function stepMpls(header: Header): Kind {
  header.size = Eth.LabelSize;
  if (!header.has(Eth.LabelSize + 1)) return Kind.None;
  const isBottom = header.bytes[header.start + 2] & 1;
  if (!isBottom) return Kind.Mpls;
  const first = header.bytes[header.start + Eth.LabelSize];
  return first >> 4 === 0 ? Kind.ControlWord : kindOfIpVersion(first);
}

/** The address and control bytes may be left out, and an odd first byte is a whole protocol number (RFC 1661). */
function stepPpp(header: Header): Kind {
  const { bytes, start } = header;
  const at = bytes[start] === 0xff ? start + 2 : start;
  const isShort = at < header.limit && (bytes[at] & 1) === 1;
  header.size = at - start + (isShort ? 1 : 2);
  return header.has(header.size) ? kindOfPppProtocol(isShort ? bytes[at] : read16(bytes, at)) : Kind.None;
}

function stepArp(frame: Dissection, header: Header): Kind {
  header.size = Size.Arp;
  if (!header.has(Size.Arp)) return Kind.None;
  header.size += 2 * (header.bytes[header.start + 4] + header.bytes[header.start + 5]);
  frame.endAt(header, header.start + header.size);
  return Kind.None;
}

function stepIpv4(frame: Dissection, header: Header): Kind {
  const { bytes, start } = header;
  const version = bytes[start] >> 4;
  if (version === 6) {
    header.kind = Kind.Ipv6;
    return stepIpv6(frame, header);
  }
  header.size = ipv4HeaderSize(bytes, start);
  if (version !== 4 || header.size < Ip4.Size) return giveUp(header, 1);
  if (!header.has(Ip4.Length + 2)) return Kind.None;
  const end = ipPacketEnd(bytes, start, header.end);
  if (end < start + header.size) return giveUp(header, Ip4.Length + 2);
  frame.endAt(header, end);
  frame.enterIp(header);
  if (!header.has(header.size)) return Kind.None;
  const fragment = read16(bytes, start + Ip4.Fragment);
  if (fragment & Ip4.MoreFragments) frame.enterFragment();
  return fragment & Ip4.FragmentOffset ? Kind.None : kindOfIpProtocol(bytes[start + Ip4.Protocol]);
}

/** Only the first `size` bytes of a header that contradicts itself are fields. The rest counts as payload. */
function giveUp(header: Header, size: number): Kind {
  header.limit = header.start + size;
  return stepFixed(header, size, Kind.None);
}

function stepIpv6(frame: Dissection, header: Header): Kind {
  const { bytes, start } = header;
  header.size = Ip6.Size;
  if (bytes[start] >> 4 !== 6) return giveUp(header, 1);
  if (!header.has(Ip6.Size)) return Kind.None;
  frame.endAt(header, ipPacketEnd(bytes, start, header.end));
  frame.enterIp(header);
  const next = kindOfIpProtocol(bytes[start + Ip6.Next]);
  // Wireshark excuses a length of 0 only in a jumbogram. A stage must still find the checksum that it is to keep right.
  const isOpaque = frame.entersTunnels && read16(bytes, start + Ip6.PayloadLength) === 0 && next !== Kind.HopByHop;
  return isOpaque ? Kind.None : next;
}

function stepExtension(frame: Dissection, header: Header): Kind {
  const { bytes, start, kind } = header;
  header.size = Ip6.ExtensionSize;
  if (!header.has(Ip6.ExtensionSize)) return Kind.None;
  if (kind === Kind.Fragment) {
    const position = read16(bytes, start + 2);
    if (position & Ip6.FragmentOffset) return Kind.None;
    if (position & Ip6.MoreFragments) frame.enterFragment();
  } else {
    header.size = extensionSize(bytes, start, kind === Kind.Ah ? IpProtocol.Ah : IpProtocol.HopByHop);
  }
  return kindOfIpProtocol(bytes[start]);
}

function stepUdp(header: Header): Kind {
  const { bytes, start } = header;
  header.size = Udp.Size;
  if (!header.has(Udp.Size) || read16(bytes, start + Udp.Length) < Udp.Size) return Kind.None;
  const source = read16(bytes, start);
  const destination = read16(bytes, start + 2);
  // The lower port names the service, so a DNS reply to a tunnel's port number is no tunnel.
  if (Math.min(source, destination) < FIRST_REGISTERED_PORT) return Kind.None;
  return kindOfUdpPort(destination) || kindOfUdpPort(source);
}

function stepIcmp(frame: Dissection, header: Header): Kind {
  const type = header.bytes[header.start];
  const isError = header.kind === Kind.Icmp ? type < 32 && (ICMP_ERRORS >> type) & 1 : type >= 1 && type <= 4;
  header.size = Icmp.Size;
  if (!isError || !header.has(Icmp.Size + 1)) return Kind.None;
  frame.enterQuote();
  return kindOfIpVersion(header.bytes[header.start + Icmp.Size]);
}
