import { integerIn } from '../base/validate.js';
import type { Packet } from './handles.js';
import { Field } from './layout.js';
import { PacketMetadata } from './packet-metadata.js';

const SEGMENT_FIELDS = [Field.Buffer, Field.Data, Field.SegLen];

/**
 * The part of `odp.packet` that changes a packet's length. A call that returns false has changed nothing.
 * The handle always stays the same, and as in ODP the layer offsets are not adjusted.
 */
export class PacketLayout extends PacketMetadata {
  headroom(packet: Packet): number {
    const head = this.descriptor(packet);
    return this.words[head + Field.Data] - this.words[head + Field.Buffer];
  }

  tailroom(packet: Packet): number {
    const last = this.lastSegment(this.descriptor(packet));
    const dataEnd = this.words[last + Field.Data] + this.words[last + Field.SegLen];
    return this.allocator.poolOf(last).bufferEnd(last) - dataEnd;
  }

  /** Grows the packet into its headroom. */
  pushHead(packet: Packet, len: number): boolean {
    if (checkedLength(len) > this.headroom(packet)) return false;
    this.moveStart(this.descriptor(packet), -len);
    return true;
  }

  /** Removes bytes from the front, fewer than the first segment has. */
  pullHead(packet: Packet, len: number): boolean {
    if (checkedLength(len) >= this.segLen(packet)) return false;
    this.moveStart(this.descriptor(packet), len);
    return true;
  }

  /** Grows the packet into its tailroom. */
  pushTail(packet: Packet, len: number): boolean {
    if (checkedLength(len) > this.tailroom(packet)) return false;
    this.moveEnd(this.descriptor(packet), len);
    return true;
  }

  /** Removes bytes from the end, fewer than the last segment has. */
  pullTail(packet: Packet, len: number): boolean {
    const head = this.descriptor(packet);
    if (checkedLength(len) >= this.words[this.lastSegment(head) + Field.SegLen]) return false;
    this.moveEnd(head, -len);
    return true;
  }

  /** Grows the packet at the front, with new segments if the headroom is too small. */
  extendHead(packet: Packet, len: number): boolean {
    if (this.pushHead(packet, len)) return true;
    const { words } = this;
    const head = this.descriptor(packet);
    const added = this.allocExtension(head, len, len);
    if (added === 0) return false;
    // The handle names the first descriptor, so that one takes the new bytes and `added` takes the old.
    const lastAdded = this.lastSegment(added);
    const secondAdded = words[added + Field.Next];
    this.swapSegments(head, added);
    words[added + Field.Next] = words[head + Field.Next];
    words[head + Field.Next] = secondAdded || added;
    if (secondAdded !== 0) words[lastAdded + Field.Next] = added;
    words[head + Field.Len] += len;
    return true;
  }

  /** Grows the packet at the end, with new segments if the tailroom is too small. */
  extendTail(packet: Packet, len: number): boolean {
    if (this.pushTail(packet, len)) return true;
    const head = this.descriptor(packet);
    const room = this.tailroom(packet);
    const added = this.allocExtension(head, len, len - room);
    if (added === 0) return false;
    this.moveEnd(head, room);
    this.words[this.lastSegment(head) + Field.Next] = added;
    this.words[head + Field.Len] += len - room;
    return true;
  }

  /** Removes bytes from the front, across segments. One byte must remain. */
  truncHead(packet: Packet, len: number): boolean {
    const { words } = this;
    const head = this.descriptor(packet);
    if (checkedLength(len) >= words[head + Field.Len]) return false;
    let left = len;
    while (left >= words[head + Field.SegLen]) {
      const second = words[head + Field.Next];
      left -= words[head + Field.SegLen];
      words[head + Field.Len] -= words[head + Field.SegLen];
      this.swapSegments(head, second);
      words[head + Field.Next] = words[second + Field.Next];
      words[second + Field.Next] = 0;
      this.allocator.freeChain(second);
    }
    this.moveStart(head, left);
    return true;
  }

  /** Removes bytes from the end, across segments. One byte must remain. */
  truncTail(packet: Packet, len: number): boolean {
    const { words } = this;
    const head = this.descriptor(packet);
    let kept = words[head + Field.Len] - checkedLength(len);
    if (kept <= 0) return false;
    words[head + Field.Len] = kept;
    let last = head;
    for (; kept > words[last + Field.SegLen]; last = words[last + Field.Next]) kept -= words[last + Field.SegLen];
    words[last + Field.SegLen] = kept;
    this.allocator.freeChain(words[last + Field.Next]);
    words[last + Field.Next] = 0;
    return true;
  }

  /** Segments for `len` bytes toward growing a packet by `growth`, or 0. */
  private allocExtension(head: number, growth: number, len: number): number {
    const pool = this.allocator.poolOf(head);
    if (this.words[head + Field.Len] + growth > pool.shape.maxLen) return 0;
    const added = this.allocator.alloc(pool, len);
    if (added !== 0) this.allocator.makeTail(added);
    return added;
  }

  private lastSegment(head: number): number {
    let last = head;
    while (this.words[last + Field.Next] !== 0) last = this.words[last + Field.Next];
    return last;
  }

  private moveStart(head: number, by: number): void {
    this.words[head + Field.Data] += by;
    this.words[head + Field.SegLen] -= by;
    this.words[head + Field.Len] -= by;
  }

  private moveEnd(head: number, by: number): void {
    this.words[this.lastSegment(head) + Field.SegLen] += by;
    this.words[head + Field.Len] += by;
  }

  private swapSegments(first: number, second: number): void {
    for (const field of SEGMENT_FIELDS) {
      const kept = this.words[first + field];
      this.words[first + field] = this.words[second + field];
      this.words[second + field] = kept;
    }
  }
}

function checkedLength(len: number): number {
  return integerIn('a length', len, 0, 0x7fffffff);
}
