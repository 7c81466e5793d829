// Setting a field so that every checksum over it stays as it was: a right one right, and a wrong one wrong.
import { adjustChecksum, onesSum } from './checksum.js';
import { ChecksumStatus, checksumStart, checksumStatus, repairChecksum } from './checksum-status.js';
import { crc32c, readCrc, writeCrc } from './crc.js';
import type { Dissection } from './dissection.js';
import type { Field } from './field.js';
import { headerWith } from './fields.js';
import { Plain } from './flow.js';
import { type Header, Kind } from './header.js';
import { pseudoAddressSum } from './pseudo-header.js';
import { Ip4, IpProtocol, read16, Sctp, Tcp, Udp, write16 } from './wire.js';

const ZEROS = new Uint8Array(256);

/**
 * Stores a value from `field.parse` in a frame that was dissected without entering tunnels.
 * Returns false if the frame lacks the field. The dissection is stale afterwards.
 */
export function setField(frame: Dissection, field: Field, value: number | Uint8Array): boolean {
  const header = headerWith(frame, field);
  if (header === undefined) return false;
  const start = field.start(header);
  const transport = frame.last;
  const isCovered = checksumStart(transport) >= 0 && transport.ip !== undefined;
  if (start === checksumStart(header)) field.write(header.bytes, start, value);
  else if (!isCovered) writeInHeader(header, field, start, value);
  else if (field.isStructural) writeStructural(frame, header, field, start, value);
  else if (header === transport) writeInTransport(header, field, start, value);
  else writeAboveTransport(header, transport, field, start, value);
  return true;
}

/** The sum of the whole words that hold a field. */
function sumAround(header: Header, field: Field, start: number): number {
  return onesSum(header.bytes, start - ((start - header.start) & 1), start + field.size);
}

/** Writes the field, and updates its own header's Internet checksum if it has one. */
function writeInHeader(header: Header, field: Field, start: number, value: number | Uint8Array): void {
  const before = sumAround(header, field, start);
  field.write(header.bytes, start, value);
  adjust(header, before, sumAround(header, field, start));
}

function adjust(header: Header, before: number, after: number): void {
  const at = checksumStart(header);
  if (at >= 0) adjustAt(header.bytes, at, header.kind === Kind.Udp, before, after);
}

function adjustAt(bytes: Uint8Array, at: number, isUdp: boolean, before: number, after: number): void {
  // To UDP, 0 means that there is no checksum, and a computed 0 is sent as its other form.
  if (before === after || (isUdp && read16(bytes, at) === 0)) return;
  adjustChecksum(bytes, at, before, after);
  if (isUdp && read16(bytes, at) === 0) write16(bytes, at, 0xffff);
}

/**
 * Does what {@link setField} would, with no dissection, to the field at `at` that `plainFieldStart` found.
 * Returns false, having changed nothing, unless the frame is TCP or UDP and the field an ordinary one.
 */
export function setPlainField(
  bytes: Uint8Array,
  start: number,
  length: number,
  at: number,
  field: Field,
  value: number | Uint8Array,
): boolean {
  const l3 = start + Plain.L3;
  const protocol = bytes[l3 + Ip4.Protocol];
  const isUdp = protocol === IpProtocol.Udp;
  const checksumAt = start + Plain.L4 + (isUdp ? Udp.Checksum : Tcp.Checksum);
  if (field.isStructural || at === l3 + Ip4.Checksum || !(isUdp || protocol === IpProtocol.Tcp)) return false;
  if (checksumAt + 2 > Math.min(start + length, l3 + read16(bytes, l3 + Ip4.Length))) return false;
  const firstWord = at - (field.offset & 1);
  const before = onesSum(bytes, firstWord, at + field.size);
  field.write(bytes, at, value);
  const after = onesSum(bytes, firstWord, at + field.size);
  if (field.kind === Kind.Ipv4) adjustAt(bytes, l3 + Ip4.Checksum, false, before, after);
  if (at >= l3 + Ip4.Source) adjustAt(bytes, checksumAt, isUdp, before, after);
  return true;
}

function writeInTransport(header: Header, field: Field, start: number, value: number | Uint8Array): void {
  if (header.kind === Kind.Sctp) return writeInSctp(header, field, start, value);
  writeInHeader(header, field, start, value);
  // Only ICMP can cover nothing but zeros, the one case in which an update cannot tell 0 from 0xffff.
  const at = checksumStart(header);
  const isWhole = !header.isPartial && header.end <= header.limit;
  if (header.kind === Kind.Icmp && isWhole && onesSum(header.bytes, header.start, header.end) === 0) {
    write16(header.bytes, at, 0xffff);
  }
}

/** A CRC is linear, so its change is the CRC of the changed bits, followed by zeros to the packet's end. */
function writeInSctp(header: Header, field: Field, start: number, value: number | Uint8Array): void {
  const { bytes } = header;
  const end = start + field.size;
  const before = crc32c(bytes, start, end, 0);
  field.write(bytes, start, value);
  // A first fragment does not tell where its packet ends.
  if (header.isPartial) return;
  let change = before ^ crc32c(bytes, start, end, 0);
  for (let at = end; at < header.end; at += ZEROS.length) {
    change = crc32c(ZEROS, 0, Math.min(ZEROS.length, header.end - at), change);
  }
  writeCrc(bytes, header.start + Sctp.Checksum, readCrc(bytes, header.start + Sctp.Checksum) ^ change);
}

/** The addresses in an IP header are also part of the checksum of TCP, UDP and ICMPv6. */
function writeAboveTransport(
  header: Header,
  transport: Header,
  field: Field,
  start: number,
  value: number | Uint8Array,
) {
  const ip = transport.ip!;
  const hasPseudoHeader = transport.kind !== Kind.Icmp && transport.kind !== Kind.Sctp;
  if (start < ip.start || !hasPseudoHeader) return writeInHeader(header, field, start, value);
  const before = pseudoAddressSum(header.bytes, ip.start, transport.start);
  writeInHeader(header, field, start, value);
  adjust(transport, before, pseudoAddressSum(header.bytes, ip.start, transport.start));
}

/** A length or a type changes what the transport checksum covers, so one that was right is computed anew. */
function writeStructural(frame: Dissection, header: Header, field: Field, start: number, value: number | Uint8Array) {
  const { kind, start: transportStart } = frame.last;
  const wasGood = checksumStatus(frame.last) === ChecksumStatus.Good;
  const whole = frame.headers[0];
  writeInHeader(header, field, start, value);
  frame.load(frame.bytes, whole.start, whole.limit - whole.start, whole.end - whole.start, false);
  if (wasGood && frame.last.kind === kind && frame.last.start === transportStart) repairChecksum(frame.last);
}

/** Repairs the wrong checksums of a dissected frame, from the inside out. Returns how many there were. */
export function repairChecksums(frame: Dissection): number {
  let repaired = 0;
  for (let position = frame.count - 1; position > 0; position--) {
    if (repairChecksum(frame.headers[position])) repaired++;
  }
  return repaired;
}
