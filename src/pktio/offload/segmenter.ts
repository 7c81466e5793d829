import type { Packet } from '../../pools/handles.js';
import { Field } from '../../pools/layout.js';
import type { Packets } from '../../pools/packets.js';
import { setRequests } from '../../pools/transmit-options.js';
import { writeIpv4Checksum, writeL4Checksum } from '../../proto/header-checksums.js';
import { Flag } from '../../proto/parse.js';
import { Ip4, Ip6, IpProtocol, read16, tcpHeaderSize, Udp, write16 } from '../../proto/wire.js';
import { FrameWindow } from './frame-window.js';
import { LSO_CAPABILITIES, type LsoField, type LsoProfileParams } from './lso-profile.js';

const enum Method {
  Custom,
  Fragments,
  Transport,
}

const enum TcpField {
  Sequence = 4,
  Flags = 13,
  Fin = 0x01,
  Push = 0x08,
  WindowReduced = 0x80,
}

const IPV4_ID = 4;
const MAX_IP_LENGTH = 0xffff;

/** Adds to the big-endian number of `size` bytes at `at`, which wraps. */
function addTo(bytes: Uint8Array, at: number, size: number, amount: number): void {
  for (let index = at + size - 1, carry = amount; index >= at; index--, carry >>>= 8) {
    carry += bytes[index];
    bytes[index] = carry;
  }
}

/**
 * Cuts a packet into segments that each repeat its headers. First plan the cut, which changes nothing and returns what
 * is wrong, if anything; then `cut` makes the segments.
 */
export class Segmenter {
  /** The packets that `cut` made. */
  readonly segments = new Int32Array(LSO_CAPABILITIES.maxSegments);
  /** How many segments the plan has. */
  count = 0;
  private readonly whole: FrameWindow;
  private readonly piece: FrameWindow;
  private method = Method.Custom;
  private fields: readonly LsoField[] = [];
  private headerLen = 0;
  private payloadLen = 0;
  private step = 0;

  constructor(private readonly packets: Packets) {
    this.whole = new FrameWindow(packets);
    this.piece = new FrameWindow(packets);
  }

  get longestSegment(): number {
    return this.headerLen + Math.min(this.step, this.payloadLen);
  }

  /** Whether the segments will have their transport checksums. They get those even if there is only one. */
  get writesChecksums(): boolean {
    return this.method === Method.Transport;
  }

  /** Plans to cut a TCP or UDP frame into segments of `size` bytes of payload, finding its headers for itself. */
  planTransport(packet: Packet, size: number): string | undefined {
    const { whole } = this;
    whole.open(packet);
    if (!whole.findHeaders() || !whole.hasWholeTransport || whole.headers.flags & Flag.Sctp) {
      return 'it is not a whole TCP or UDP packet';
    }
    const { flags, l4Offset, ipEnd } = whole.headers;
    const headerSize = flags & Flag.Tcp ? tcpHeaderSize(this.packets.bytes, whole.start + l4Offset) : Udp.Size;
    return this.plan(Method.Transport, l4Offset + headerSize, ipEnd, size);
  }

  planProfile(packet: Packet, profile: Required<LsoProfileParams>, offset: number, size: number): string | undefined {
    if (profile.proto === 'custom') return this.planCustom(packet, profile.fields, offset, size);
    const { headers } = this.whole;
    const problem = profile.proto === 'ipv4' ? this.planFragments(packet, size) : this.planTransport(packet, size);
    if (problem !== undefined) return problem;
    const needed = profile.proto === 'ipv4' ? 0 : Flag.Tcp | (profile.proto === 'tcp-ipv4' ? Flag.Ipv4 : Flag.Ipv6);
    if ((headers.flags & needed) !== needed) return `it is not ${profile.proto}`;
    return offset === this.headerLen ? undefined : `its payload starts at ${this.headerLen}, not at ${offset}`;
  }

  /** Makes the planned segments, which are the caller's, and leaves `packet` as it is. False if its pool is too empty. */
  cut(packet: Packet): boolean {
    const { packets, segments, whole, piece, headerLen, step } = this;
    if (!this.allocate(packet)) return false;
    for (let number = 0; number < this.count; number++) {
      piece.openBlank(segments[number] as Packet);
      piece.write(0, whole.start, headerLen);
      piece.write(headerLen, whole.start + headerLen + number * step, piece.len - headerLen);
      if (this.method === Method.Custom) this.mendCustom(number);
      else if (this.method === Method.Fragments) this.mendFragment(number);
      else this.mendTransport(number);
      piece.commit(piece.len);
      packets.copyMetadata(segments[number] as Packet, packet);
      const head = packets.descriptor(segments[number] as Packet);
      packets.words[head + Field.Snapped] = 0;
      setRequests(packets.words, head, 0);
    }
    return true;
  }

  destroy(): void {
    this.whole.destroy();
    this.piece.destroy();
  }

  private planCustom(packet: Packet, fields: readonly LsoField[], offset: number, size: number): string | undefined {
    for (let i = 0; i < fields.length; i++) {
      const field = fields[i];
      if (field.offset + ('add' in field ? field.size : 1) > offset) return `its field ${i} is not within its headers`;
    }
    this.whole.open(packet);
    this.fields = fields;
    return this.plan(Method.Custom, offset, this.whole.len, size);
  }

  private planFragments(packet: Packet, size: number): string | undefined {
    const { whole } = this;
    const { headers } = whole;
    whole.open(packet);
    if (!whole.findHeaders() || !(headers.flags & Flag.Ipv4) || headers.ipEnd > whole.len) {
      return 'it is not a whole IPv4 packet';
    }
    const before = 8 * (read16(this.packets.bytes, whole.start + headers.l3Offset + Ip4.Fragment) & Ip4.FragmentOffset);
    if (before + headers.ipEnd - headers.l3Offset > MAX_IP_LENGTH) return 'it is longer than an IPv4 datagram can be';
    const fits = headers.ipEnd - headers.l4Offset <= size;
    if (!fits && size < 8) return 'a fragment carries at least 8 bytes';
    return this.plan(Method.Fragments, headers.l4Offset, headers.ipEnd, fits ? size : size & ~7);
  }

  private plan(method: Method, headerLen: number, end: number, step: number): string | undefined {
    if (headerLen > end) return 'it ends inside its headers';
    this.method = method;
    this.headerLen = headerLen;
    this.payloadLen = end - headerLen;
    this.step = step;
    this.count = Math.max(1, Math.ceil(this.payloadLen / step));
    if (!(this.count <= this.segments.length)) return `it would make more than ${this.segments.length} segments`;
    const ipLength = this.longestSegment - this.whole.headers.l3Offset;
    return method !== Method.Custom && ipLength > MAX_IP_LENGTH ? 'a segment would be too long for IP' : undefined;
  }

  private allocate(packet: Packet): boolean {
    const { packets, segments, step } = this;
    const pool = packets.pool(packet);
    for (let number = 0; number < this.count; number++) {
      const segment = packets.allocAnyLength(pool, this.headerLen + Math.min(step, this.payloadLen - number * step));
      if (segment === undefined) {
        while (number > 0) packets.free(segments[--number] as Packet);
        return false;
      }
      segments[number] = segment;
    }
    return true;
  }

  private mendCustom(number: number): void {
    const { bytes } = this.packets;
    const { piece, fields } = this;
    for (let i = 0; i < fields.length; i++) {
      const field = fields[i];
      const at = piece.start + field.offset;
      if ('add' in field) {
        const ofPayload = field.add === 'payload-len' ? piece.len - this.headerLen : number * this.step;
        addTo(bytes, at, field.size, field.add === 'segment-number' ? number : ofPayload);
      } else {
        const bits = number === 0 ? field.first : number < this.count - 1 ? field.middle : field.last;
        if (bits !== undefined) bytes[at] = (bytes[at] & ~bits.mask) | (bits.value & bits.mask);
      }
    }
  }

  private mendFragment(number: number): void {
    const { bytes } = this.packets;
    const at = this.piece.start + this.whole.headers.l3Offset + Ip4.Fragment;
    write16(
      bytes,
      at,
      (read16(bytes, at) + (number * this.step) / 8) | (number < this.count - 1 ? Ip4.MoreFragments : 0),
    );
    this.mendIp();
  }

  private mendTransport(number: number): void {
    const { bytes } = this.packets;
    const { start, len } = this.piece;
    const { flags, l3Offset, l4Offset, protocol } = this.whole.headers;
    const l4 = start + l4Offset;
    if (flags & Flag.Ipv4) addTo(bytes, start + l3Offset + IPV4_ID, 2, number);
    this.mendIp();
    if (protocol === IpProtocol.Udp) {
      write16(bytes, l4 + Udp.Length, len - l4Offset);
    } else {
      addTo(bytes, l4 + TcpField.Sequence, 4, number * this.step);
      if (number > 0) bytes[l4 + TcpField.Flags] &= ~TcpField.WindowReduced;
      if (number < this.count - 1) bytes[l4 + TcpField.Flags] &= ~(TcpField.Fin | TcpField.Push);
    }
    writeL4Checksum(bytes, start + l3Offset, l4, start + len, protocol);
  }

  private mendIp(): void {
    const { bytes } = this.packets;
    const { flags, l3Offset } = this.whole.headers;
    const l3 = this.piece.start + l3Offset;
    const length = this.piece.len - l3Offset;
    if (flags & Flag.Ipv6) return write16(bytes, l3 + Ip6.PayloadLength, length - Ip6.Size);
    write16(bytes, l3 + Ip4.Length, length);
    writeIpv4Checksum(bytes, l3);
  }
}
