import { OdpError } from '../../base/errors.js';
import { roundUp, type SharedMemory } from '../../base/memory.js';
import type { Thread } from '../../base/thread.js';
import { descriptorOf } from '../../pools/descriptors.js';
import { Field, State } from '../../pools/layout.js';
import type { Device, HostBuffer } from '../device.js';
import { Entry } from './layout.js';
import type { PinnedPool } from './pinned-pools.js';

interface CopyRoutines {
  copyBytes(target: number, source: number, length: number): void;
}

export interface BatchShape {
  packets: number;
  mailboxBytes: number;
  /** Room for copies of packets. It holds the longest packet. */
  stagingBytes: number;
}

const PAGE = 4096;
const LINE = 64;
const CHUNK = 16;

/** One batch's pinned memory, which is used again and again: a mailbox, the entries, the verdicts and staging room. */
export class Batch {
  readonly area: HostBuffer;
  /** Offsets into the area, which starts with the mailbox. */
  readonly entriesAt: number;
  readonly verdictsAt: number;
  readonly stagingAt: number;
  readonly verdicts: Int32Array;
  count = 0;
  /** Where the entries' addresses point: into a pool, or into the area if the packets were copied there. */
  packets: HostBuffer;
  stagedBytes = 0;
  private readonly memory: SharedMemory;
  private readonly routines: CopyRoutines;
  private readonly entries: Int32Array;
  private readonly block: number;
  private readonly address: number;

  constructor(device: Device, thread: Thread, shape: BatchShape) {
    const memory = (this.memory = thread.memory);
    this.routines = thread.routines();
    this.entriesAt = roundUp(shape.mailboxBytes, LINE);
    this.verdictsAt = this.entriesAt + roundUp(shape.packets * Entry.Bytes, LINE);
    this.stagingAt = this.verdictsAt + roundUp(shape.packets * 4, LINE);
    const size = roundUp(this.stagingAt + shape.stagingBytes, PAGE);
    this.block = memory.alloc(size + PAGE, "the GPU stage's batches");
    this.address = roundUp(this.block, PAGE);
    this.entries = memory.wordsAt(this.address + this.entriesAt, (shape.packets * Entry.Bytes) >> 2);
    this.verdicts = memory.wordsAt(this.address + this.verdictsAt, shape.packets);
    this.area = this.packets = device.pin(memory.bytes.subarray(this.address, this.address + size), { name: 'batch' });
  }

  get isStaged(): boolean {
    return this.packets === this.area;
  }

  /**
   * Lists `count` packets where they lie, unless one is segmented, outside `pool`, or shares its bytes.
   * `handles` is a ring; `first` counts the packets that came before, from 0.
   */
  listInPlace(handles: Int32Array, first: number, count: number, pool: PinnedPool): boolean {
    const { entries } = this;
    const { words } = this.memory;
    const { start, size } = pool;
    const mask = handles.length - 1;
    for (let i = 0, entry = 0; i < count; i++, entry += Entry.Bytes >> 2) {
      const position = (first + i) | 0;
      const descriptor = descriptorOf(handles[position & mask]);
      const offset = (words[descriptor + Field.Data] - start) | 0;
      const odd = words[descriptor + Field.Next] | (words[descriptor + Field.State] & State.Shared);
      if (odd !== 0 || offset < 0 || offset >= size) return false;
      entries[entry + (Entry.Address >> 2)] = offset;
      entries[entry + (Entry.Length >> 2)] = words[descriptor + Field.Len];
      entries[entry + (Entry.Number >> 2)] = words[descriptor + Field.Number] || (position + 1) | 0;
    }
    this.count = count;
    this.packets = pool.buffer;
    return true;
  }

  /** Copies up to `count` packets to the staging room, each in one piece: as many as fit. */
  stage(handles: Int32Array, first: number, count: number): void {
    const { entries, routines, address } = this;
    const { words } = this.memory;
    const mask = handles.length - 1;
    const limit = this.area.size;
    let offset = this.stagingAt;
    let staged = 0;
    for (let entry = 0; staged < count; staged++, entry += Entry.Bytes >> 2) {
      const position = (first + staged) | 0;
      const descriptor = descriptorOf(handles[position & mask]);
      const length = words[descriptor + Field.Len];
      if (offset + length > limit) break;
      entries[entry + (Entry.Address >> 2)] = offset;
      entries[entry + (Entry.Length >> 2)] = length;
      entries[entry + (Entry.Number >> 2)] = words[descriptor + Field.Number] || (position + 1) | 0;
      for (let segment = descriptor; segment !== 0; segment = words[segment + Field.Next]) {
        routines.copyBytes(address + offset, words[segment + Field.Data], words[segment + Field.SegLen]);
        offset += words[segment + Field.SegLen];
      }
      offset = (offset + CHUNK - 1) & -CHUNK;
    }
    this.count = staged;
    this.stagedBytes = offset - this.stagingAt;
    this.packets = this.area;
  }

  /** Copies the staged bytes back into their packets. */
  unstage(handles: Int32Array, first: number): void {
    const { entries, routines, count } = this;
    const { words } = this.memory;
    const mask = handles.length - 1;
    for (let i = 0, entry = 0; i < count; i++, entry += Entry.Bytes >> 2) {
      const head = descriptorOf(handles[(first + i) & mask]);
      if (words[head + Field.State] & State.Shared) {
        throw new OdpError('BAD_HANDLE', 'a kernel that writes was given a packet that shares its bytes with another');
      }
      let source = this.address + entries[entry + (Entry.Address >> 2)];
      for (let segment = head; segment !== 0; segment = words[segment + Field.Next]) {
        routines.copyBytes(words[segment + Field.Data], source, words[segment + Field.SegLen]);
        source += words[segment + Field.SegLen];
      }
    }
  }

  free(): void {
    const { size } = this.area;
    this.area.free();
    this.memory.free(this.block, size + PAGE);
  }
}
