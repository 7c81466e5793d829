import { OdpError } from '../base/errors.js';
import type { Allocator } from './allocator.js';
import { badHandle } from './descriptors.js';
import { EventCalls } from './event-calls.js';
import type { Packet } from './handles.js';
import { Field, Handle, Kind, State } from './layout.js';

interface CopyRoutines {
  copyBytes(target: number, source: number, length: number): void;
}

/** The part of `odp.packet` that reads and writes a packet's bytes. Numbers are in network byte order. */
export class PacketBytes extends EventCalls<Packet> {
  /** @internal */
  readonly bytes: Uint8Array;
  private readonly routines: CopyRoutines;

  /** @internal */
  constructor(allocator: Allocator) {
    super(allocator);
    this.bytes = this.memory.bytes;
    this.routines = allocator.thread.routines();
  }

  len(packet: Packet): number {
    return this.words[this.descriptor(packet) + Field.Len];
  }

  /** Bytes in the first segment. */
  segLen(packet: Packet): number {
    return this.words[this.descriptor(packet) + Field.SegLen];
  }

  numSegs(packet: Packet): number {
    let count = 0;
    for (let segment = this.descriptor(packet); segment !== 0; segment = this.words[segment + Field.Next]) count++;
    return count;
  }

  /** A live view of the first segment, good until the layout changes or the packet is given up. */
  data(packet: Packet): Uint8Array {
    return this.viewOf(this.descriptor(packet));
  }

  /** A live view of each segment, as `data` gives of the first. */
  segments(packet: Packet): Uint8Array[] {
    const views = [];
    for (let segment = this.descriptor(packet); segment !== 0; segment = this.words[segment + Field.Next]) {
      views.push(this.viewOf(segment));
    }
    return views;
  }

  readU8(packet: Packet, offset: number): number {
    return this.readNumber(packet, offset, 1);
  }

  readU16(packet: Packet, offset: number): number {
    return this.readNumber(packet, offset, 2);
  }

  readU32(packet: Packet, offset: number): number {
    return this.readNumber(packet, offset, 4);
  }

  writeU8(packet: Packet, offset: number, value: number): void {
    this.writeNumber(packet, offset, 1, value);
  }

  writeU16(packet: Packet, offset: number, value: number): void {
    this.writeNumber(packet, offset, 2, value);
  }

  writeU32(packet: Packet, offset: number, value: number): void {
    this.writeNumber(packet, offset, 4, value);
  }

  /** A copy of the whole packet. */
  toBytes(packet: Packet): Uint8Array {
    const copy = new Uint8Array(this.len(packet));
    this.copyToMem(packet, 0, copy);
    return copy;
  }

  /** Fills `target` with the packet's bytes from `offset` on. */
  copyToMem(packet: Packet, offset: number, target: Uint8Array): void {
    const head = this.range(packet, offset, target.length);
    for (let done = 0, run; done < target.length; done += run) {
      const address = this.addressOf(head, offset + done);
      run = Math.min(this.runAt(head, offset + done), target.length - done);
      target.set(this.bytes.subarray(address, address + run), done);
    }
  }

  /** Overwrites the packet's bytes from `offset` on with `source`. */
  copyFromMem(packet: Packet, offset: number, source: Uint8Array): void {
    const head = this.range(packet, offset, source.length);
    for (let done = 0, run; done < source.length; done += run) {
      run = Math.min(this.runAt(head, offset + done), source.length - done);
      this.bytes.set(source.subarray(done, done + run), this.addressOf(head, offset + done));
    }
  }

  /** Copies `len` bytes from one packet to another. */
  copyFromPacket(target: Packet, targetOffset: number, source: Packet, sourceOffset: number, len: number): void {
    const to = this.range(target, targetOffset, len);
    const from = this.range(source, sourceOffset, len);
    for (let done = 0, run; done < len; done += run) {
      run = Math.min(this.runAt(to, targetOffset + done), this.runAt(from, sourceOffset + done), len - done);
      this.routines.copyBytes(this.addressOf(to, targetOffset + done), this.addressOf(from, sourceOffset + done), run);
    }
  }

  /** @internal Whether some of its bytes are another packet's too. */
  isShared(packet: Packet): boolean {
    return (this.words[this.descriptor(packet) + Field.State] & State.Shared) !== 0;
  }

  /** @internal The position in `words` of a valid packet's first descriptor. */
  descriptor(packet: Packet): number {
    const { words } = this;
    const descriptor = (packet & Handle.IndexMask) << Handle.WordShift;
    const isPacket = (words[descriptor + Field.State] & State.KindMask) === Kind.Packet << State.KindShift;
    if (words[descriptor + Field.Handle] !== packet || !isPacket) throw badHandle(words, packet);
    return descriptor;
  }

  /** @internal As `descriptor`, and checks that the packet has `len` bytes at `offset`. */
  range(packet: Packet, offset: number, len: number): number {
    const head = this.descriptor(packet);
    const packetLen = this.words[head + Field.Len];
    if (offset >>> 0 === offset && len >>> 0 === len && offset + len <= packetLen) return head;
    throw new OdpError('BAD_ARGUMENT', `${len} bytes at offset ${offset} are outside the packet's ${packetLen}`);
  }

  /** @internal The address of a byte that the packet has. */
  addressOf(head: number, offset: number): number {
    const { words } = this;
    let segment = head;
    for (; offset >= words[segment + Field.SegLen]; segment = words[segment + Field.Next]) {
      offset -= words[segment + Field.SegLen];
    }
    return words[segment + Field.Data] + offset;
  }

  /** @internal How many bytes from `offset` on are in one piece. */
  runAt(head: number, offset: number): number {
    let end = 0;
    for (let segment = head; end <= offset; segment = this.words[segment + Field.Next]) {
      end += this.words[segment + Field.SegLen];
    }
    return end - offset;
  }

  private viewOf(segment: number): Uint8Array {
    const start = this.words[segment + Field.Data];
    return this.bytes.subarray(start, start + this.words[segment + Field.SegLen]);
  }

  private readNumber(packet: Packet, offset: number, size: number): number {
    const head = this.range(packet, offset, size);
    const inFirstSegment = offset + size <= this.words[head + Field.SegLen];
    const start = this.words[head + Field.Data] + offset;
    let value = 0;
    for (let i = 0; i < size; i++) {
      value = (value << 8) | this.bytes[inFirstSegment ? start + i : this.addressOf(head, offset + i)];
    }
    return value >>> 0;
  }

  private writeNumber(packet: Packet, offset: number, size: number, value: number): void {
    const head = this.range(packet, offset, size);
    for (let i = 0; i < size; i++) this.bytes[this.addressOf(head, offset + i)] = value >>> (8 * (size - 1 - i));
  }
}
