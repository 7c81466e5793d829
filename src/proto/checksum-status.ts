// Verifying and repairing the checksum of a dissected header.
import { type Header, Kind } from './header.js';
import {
  checksumOffset,
  isIpv4ChecksumGood,
  isL4ChecksumGood,
  writeIpv4Checksum,
  writeL4Checksum,
} from './header-checksums.js';
import { hidesDestination } from './pseudo-header.js';
import { Ip4, IpProtocol, read16, Sctp, Tcp, Udp } from './wire.js';

/** Wireshark's numbers. */
export const enum ChecksumStatus {
  /** The header has no checksum, or is cut off in front of it. */
  Absent = -1,
  Bad = 0,
  Good = 1,
  /** Some of the bytes that it covers are snapped off, lie in other fragments, or are in a route that we cannot read. */
  Unverified = 2,
  /** UDP over IPv4 was sent without one. */
  NotPresent = 3,
  /** UDP over IPv6 was sent without one. */
  Illegal = 4,
}

/** The IP protocol number of a transport header that has a checksum. */
export function transportProtocol({ kind }: Header): IpProtocol {
  if (kind === Kind.Udp) return IpProtocol.Udp;
  if (kind === Kind.Tcp) return IpProtocol.Tcp;
  if (kind === Kind.Sctp) return IpProtocol.Sctp;
  if (kind === Kind.Icmp) return IpProtocol.Icmp;
  return kind === Kind.Icmpv6 ? IpProtocol.Icmpv6 : IpProtocol.None;
}

/** The index of the header's checksum, or -1. */
export function checksumStart(header: Header): number {
  if (header.kind === Kind.Ipv4) return header.has(Ip4.Checksum + 2) ? header.start + Ip4.Checksum : -1;
  const protocol = transportProtocol(header);
  if (protocol === IpProtocol.None) return -1;
  const offset = checksumOffset(protocol);
  return header.has(protocol === IpProtocol.Sctp ? Sctp.Size : offset + 2) ? header.start + offset : -1;
}

/** Where the bytes end that a transport checksum covers. */
function coveredEnd(header: Header): number {
  const udpLength = header.kind === Kind.Udp ? read16(header.bytes, header.start + Udp.Length) : 0;
  return udpLength === 0 ? header.end : header.start + udpLength;
}

function lacksDestination({ bytes, ip, kind, start }: Header): boolean {
  return kind !== Kind.Sctp && kind !== Kind.Icmp && hidesDestination(bytes, ip!.start, start);
}

export function checksumStatus(header: Header): ChecksumStatus {
  const { bytes, start, kind } = header;
  const at = checksumStart(header);
  if (at < 0) return ChecksumStatus.Absent;
  if (kind === Kind.Ipv4)
    return header.has(header.size) ? verdict(isIpv4ChecksumGood(bytes, start)) : ChecksumStatus.Unverified;
  const ip = header.ip!;
  if (kind === Kind.Udp) {
    const length = read16(bytes, start + Udp.Length);
    if (length < Udp.Size && (length !== 0 || ip.kind === Kind.Ipv4)) return ChecksumStatus.Absent;
    const mayOmit = ip.kind === Kind.Ipv4 || header.isQuoted;
    if (read16(bytes, at) === 0) return mayOmit ? ChecksumStatus.NotPresent : ChecksumStatus.Illegal;
  }
  if (kind === Kind.Tcp && bytes[start + Tcp.DataOffset] >> 4 < Tcp.Size / 4) return ChecksumStatus.Absent;
  const end = coveredEnd(header);
  if (header.isPartial || Math.max(end, header.end) > header.limit) return ChecksumStatus.Unverified;
  // It adds up like 0, but a TCP sender never computes it (RFC 1624, section 3).
  if (kind === Kind.Tcp && read16(bytes, at) === 0xffff) return ChecksumStatus.Bad;
  if (isL4ChecksumGood(bytes, ip.start, start, end, transportProtocol(header))) return ChecksumStatus.Good;
  return lacksDestination(header) ? ChecksumStatus.Unverified : ChecksumStatus.Bad;
}

export function isWrong(status: ChecksumStatus): boolean {
  return status === ChecksumStatus.Bad || status === ChecksumStatus.Illegal;
}

function verdict(isGood: boolean): ChecksumStatus {
  return isGood ? ChecksumStatus.Good : ChecksumStatus.Bad;
}

/** Rewrites the header's checksum if it is wrong and all that it covers is there. Returns whether it did. */
export function repairChecksum(header: Header): boolean {
  if (!isWrong(checksumStatus(header))) return false;
  if (header.kind === Kind.Ipv4) {
    writeIpv4Checksum(header.bytes, header.start);
    return true;
  }
  const end = coveredEnd(header);
  if (header.isPartial || end > header.limit || lacksDestination(header)) return false;
  writeL4Checksum(header.bytes, header.ip!.start, header.start, end, transportProtocol(header));
  return true;
}
