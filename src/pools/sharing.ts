import { OdpError } from '../base/errors.js';
import type { Allocator } from './allocator.js';
import { retireHandle } from './descriptors.js';
import { Extra, Field, State } from './layout.js';

/** How a packet stands toward bytes that others have too. */
export const enum Role {
  Alone,
  /** Some of its segments point into other packets. */
  Referencing,
  /** Others point into it. */
  Referenced,
  /** It is one of several handles to the same bytes and metadata. */
  Static,
}

/** Bits of `Extra.Holders`. One atomic word, so that exactly one thread finds itself the last holder. */
const enum Holders {
  /** The segments that point into the owner. */
  CountMask = (1 << 28) - 1,
  /** They belong to static references. */
  Static = 1 << 28,
  /** The owner's own handle has been freed. */
  Orphaned = 1 << 29,
}

const RULES = {
  [Role.Referencing]: 'references another packet: its shared bytes are read-only, and references do not nest',
  [Role.Referenced]: 'is referenced: its bytes and layout are read-only, and its references must all be dynamic',
  [Role.Static]: 'has static references: its bytes, layout and metadata are read-only, and all its references static',
};

/**
 * References. A borrowed segment points into the buffers of an owner and counts on the owner's first descriptor.
 * The owner's segments stay out of the pool until its handle and all that borrow from it are gone.
 */
export class Sharing {
  private readonly words: Int32Array;

  constructor(private readonly allocator: Allocator) {
    this.words = allocator.words;
  }

  /** The first descriptor of the packet that a segment points into, or 0 if its bytes are its own. */
  ownerOf(segment: number): number {
    return (this.words[segment + Field.State] & State.Shared) === 0 ? 0 : this.words[segment + Extra.Owner];
  }

  roleOf(head: number): Role {
    const { words } = this;
    if ((words[head + Field.State] & State.Shared) === 0) return Role.Alone;
    const holders = Atomics.load(words, head + Extra.Holders);
    if ((holders & Holders.CountMask) !== 0) return holders & Holders.Static ? Role.Static : Role.Referenced;
    if (this.isStaticBorrower(head)) return this.isLastHolder(head) ? Role.Alone : Role.Static;
    for (let segment = head; segment !== 0; segment = words[segment + Field.Next]) {
      if (this.ownerOf(segment) !== 0) return Role.Referencing;
    }
    return Role.Alone;
  }

  /** As `roleOf`, for the one thread that may change the packet. One that no longer shares becomes plain again. */
  settle(head: number): Role {
    const role = this.roleOf(head);
    if (role !== Role.Alone || (this.words[head + Field.State] & State.Shared) === 0) return role;
    if (this.ownerOf(head) !== 0) this.inherit(head);
    this.words[head + Extra.Holders] = 0;
    this.words[head + Field.State] &= ~State.Shared;
    return role;
  }

  refusal(head: number, role: Exclude<Role, Role.Alone>): OdpError {
    return new OdpError('BAD_STATE', `packet ${this.words[head + Field.Handle]} ${RULES[role]}`);
  }

  /** The descriptor whose buffer has the bytes of `segment` and the room around them, or 0 if there is no room. */
  roomOf(head: number, segment: number): number {
    const { words } = this;
    let theirs = this.ownerOf(segment);
    if (theirs === 0) return segment;
    if (!this.isStaticBorrower(head)) return 0;
    for (let own = head; own !== segment; own = words[own + Field.Next]) theirs = words[theirs + Field.Next];
    return theirs;
  }

  /** Returns the first descriptor of a new packet that shares the bytes of `head` from `offset` on, or 0. */
  lend(head: number, offset: number, role: Role.Referenced | Role.Static, entry: object): number {
    const { words, allocator } = this;
    const present = this.roleOf(head);
    if (present !== Role.Alone && present !== role) throw this.refusal(head, present);
    if (role === Role.Referenced && this.ownerOf(head) !== 0) this.settle(head);
    const owner = this.ownerOf(head) || head;
    const len = words[owner + Field.Len] - offset;
    let first = owner;
    for (; offset > 0 && offset >= words[first + Field.SegLen]; first = words[first + Field.Next]) {
      offset -= words[first + Field.SegLen];
    }
    const count = this.segmentCount(first);
    const reference = allocator.allocSegments(allocator.poolOf(owner), count, entry);
    if (reference === 0) return 0;
    words[reference + Field.Len] = len;
    this.claim(owner, count, role === Role.Static ? Holders.Static : 0);
    for (let own = reference, theirs = first; own !== 0; own = words[own + Field.Next], offset = 0) {
      this.point(own, owner, words[theirs + Field.Data] + offset, words[theirs + Field.SegLen] - offset);
      theirs = words[theirs + Field.Next];
    }
    return reference;
  }

  /** Makes the unused segment `spare` borrow `len` bytes at `data`, which a segment of the caller's already borrows. */
  borrowAgain(spare: number, owner: number, data: number, len: number): void {
    Atomics.add(this.words, owner + Extra.Holders, 1);
    this.point(spare, owner, data, len);
  }

  /** Takes the handle of a packet that is being freed. True if others still need its segments. */
  abandon(head: number): boolean {
    const at = head + Extra.Holders;
    if ((Atomics.load(this.words, at) & Holders.CountMask) === 0) return false;
    retireHandle(this.words, head);
    return (Atomics.or(this.words, at, Holders.Orphaned) & Holders.CountMask) !== 0;
  }

  /** Ends what a segment that is on its way to the pool had to do with sharing. */
  release(segment: number): void {
    const owner = this.words[segment + Extra.Owner];
    this.words[segment + Extra.Owner] = 0;
    this.words[segment + Extra.Holders] = 0;
    if (owner === 0) return;
    const left = Atomics.sub(this.words, owner + Extra.Holders, 1) - 1;
    if ((left & ~Holders.Static) === Holders.Orphaned) this.allocator.freeChain(owner);
  }

  private claim(owner: number, count: number, kind: number): void {
    const at = owner + Extra.Holders;
    for (let seen = Atomics.load(this.words, at), expected = ~seen; seen !== expected;) {
      expected = seen;
      const isFirst = (seen & Holders.CountMask) === 0;
      if (isFirst) this.allocator.checker?.seal(owner);
      seen = Atomics.compareExchange(this.words, at, expected, (isFirst ? kind : expected) + count);
    }
    Atomics.or(this.words, owner + Field.State, State.Shared);
  }

  private point(segment: number, owner: number, data: number, len: number): void {
    this.words[segment + Field.State] |= State.Shared;
    this.words[segment + Extra.Owner] = owner;
    this.words[segment + Field.Data] = data;
    this.words[segment + Field.SegLen] = len;
  }

  private isStaticBorrower(head: number): boolean {
    const owner = this.ownerOf(head);
    return owner !== 0 && (Atomics.load(this.words, owner + Extra.Holders) & Holders.Static) !== 0;
  }

  private isLastHolder(head: number): boolean {
    const alone = Holders.Orphaned | Holders.Static | this.segmentCount(head);
    return Atomics.load(this.words, this.ownerOf(head) + Extra.Holders) === alone;
  }

  /** The last static reference trades its unused buffers for the owner's, so no byte moves. */
  private inherit(head: number): void {
    const { words } = this;
    const owner = this.ownerOf(head);
    for (let own = head, theirs = owner; own !== 0; own = words[own + Field.Next]) {
      const unused = words[own + Field.Buffer];
      words[own + Field.Buffer] = words[theirs + Field.Buffer];
      words[theirs + Field.Buffer] = unused;
      words[own + Extra.Owner] = 0;
      theirs = words[theirs + Field.Next];
    }
    this.allocator.freeChain(owner);
  }

  private segmentCount(first: number): number {
    let count = 0;
    for (let segment = first; segment !== 0; segment = this.words[segment + Field.Next]) count++;
    return count;
  }
}
