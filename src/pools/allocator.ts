import { OdpError } from '../base/errors.js';
import { Limit } from '../base/memory-map.js';
import { Root } from '../base/memory.js';
import { SharedTable } from '../base/shared-table.js';
import type { Thread } from '../base/thread.js';
import { badArgument } from '../base/validate.js';
import { Burst } from './burst.js';
import { Checker } from './checker.js';
import { clearExtras, descriptorOf, validDescriptor } from './descriptors.js';
import { typeOfKind } from './event-types.js';
import type { Event } from './handles.js';
import { Field, type Kind, State } from './layout.js';
import { Pool, type PoolSettings } from './pool.js';

interface PoolRoutines {
  allocEvents(pool: number, target: number, wanted: number, len: number): number;
  freeEvents(source: number, count: number): number;
  flushCache(pool: number): void;
}

/** @internal One thread's way to take events from the pools and give them back. */
export class Allocator {
  readonly pools: SharedTable<PoolSettings, Pool>;
  readonly checker: Checker | undefined;
  readonly words: Int32Array;
  private readonly routines: PoolRoutines;
  private readonly single: Burst<Event>;

  constructor(
    readonly thread: Thread,
    checks: boolean,
  ) {
    const { memory } = thread;
    const build = (settings: PoolSettings, index: number) => new Pool(this, index, settings);
    this.pools = new SharedTable(memory, Root.PoolTable, Limit.Pools, 'pools', build);
    this.checker = checks ? new Checker(memory) : undefined;
    this.words = memory.words;
    this.routines = thread.routines();
    this.single = new Burst(memory, 1);
  }

  checkPool(pool: Pool): void {
    if (this.pools.get(pool.index) === pool) return;
    throw new OdpError('BAD_STATE', `pool "${pool.name}" was destroyed, or belongs to another instance`);
  }

  /** Throws unless `pool` exists and its events are of `kind`. */
  checkPoolOf(kind: Kind, pool: Pool): void {
    if (!(pool instanceof Pool)) throw badArgument('a pool', 'what odp.pool.create returns', pool);
    if (pool.shape.kind !== kind) {
      throw badArgument(`the type of pool "${pool.name}"`, typeOfKind(kind), pool.type);
    }
    this.checkPool(pool);
  }

  poolOf(descriptor: number): Pool {
    return this.pools.get(this.words[descriptor + Field.State] & State.PoolMask)!;
  }

  /** Writes up to `wanted` handles of one-segment events to the address `target`, and returns how many. */
  allocMany(pool: Pool, target: number, wanted: number, len: number): number {
    this.checkPool(pool);
    const count = this.routines.allocEvents(pool.index, target, wanted, len);
    if (this.checker !== undefined && count > 0) {
      const site = this.checker.captureSite();
      for (let i = 0; i < count; i++) this.checker.allocated(pool, descriptorOf(this.words[(target >> 2) + i]), site);
    }
    return count;
  }

  /** Returns the descriptor of a new event in as many segments as `len` needs, or 0. */
  alloc(pool: Pool, len: number): number {
    const { words } = this;
    const { segLen } = pool.shape;
    const head = this.allocSegment(pool, Math.min(len, segLen));
    if (head === 0) return 0;
    for (let last = head, left = len - segLen; left > 0; left -= segLen) {
      const segment = this.allocSegment(pool, Math.min(left, segLen));
      if (segment === 0) {
        this.freeChain(head);
        return 0;
      }
      this.makeTail(segment);
      words[last + Field.Next] = segment;
      last = segment;
    }
    words[head + Field.Len] = len;
    return head;
  }

  /** Turns an event's first descriptor into a later segment, which has no handle. */
  makeTail(descriptor: number): void {
    this.words[descriptor + Field.State] |= State.Tail;
    this.words[descriptor + Field.Handle] = ~this.words[descriptor + Field.Handle];
  }

  free(event: Event): void {
    const descriptor = validDescriptor(this.words, event);
    const state = this.words[descriptor + Field.State];
    if ((state & State.Held) !== 0) {
      throw new OdpError('BAD_HANDLE', `packet ${event} is held by a stage, which must release or drop it`);
    }
    if (this.checker !== undefined) {
      for (let segment = descriptor; segment !== 0; segment = this.words[segment + Field.Next]) {
        this.checker.checkGuard(this.poolOf(segment), segment, descriptor);
      }
    }
    if ((state & State.Container) !== 0) this.freeContents(descriptor);
    this.freeChain(descriptor);
  }

  /** Frees the `count` events whose handles are at the address `source`. */
  freeMany(source: number, count: number): void {
    for (let done = 0; done < count; done++) {
      if (this.checker === undefined) done += this.routines.freeEvents(source + done * 4, count - done);
      if (done < count) this.free(this.words[(source >> 2) + done] as Event);
    }
  }

  /** Frees a segment and all that follow it. */
  freeChain(first: number): void {
    const { words, single } = this;
    for (let segment = first, next; segment !== 0; segment = next) {
      next = words[segment + Field.Next];
      clearExtras(words, segment);
      const handle = Math.max(words[segment + Field.Handle], ~words[segment + Field.Handle]);
      words[segment + Field.Handle] = handle;
      words[segment + Field.Next] = 0;
      words[segment + Field.State] &= ~State.NeedsCare;
      single.handles[0] = handle;
      this.routines.freeEvents(single.address, 1);
    }
  }

  /** Lets other threads have what this one has cached. */
  flushCaches(): void {
    for (let index = 0; index < Limit.Pools; index++) {
      if (this.pools.get(index) !== undefined) this.routines.flushCache(index);
    }
  }

  private freeContents(vector: number): void {
    this.freeMany(this.words[vector + Field.Data], this.words[vector + Field.Len]);
  }

  private allocSegment(pool: Pool, len: number): number {
    return this.allocMany(pool, this.single.address, 1, len) === 0 ? 0 : descriptorOf(this.single.handles[0]);
  }
}
