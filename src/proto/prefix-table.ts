// Longest-prefix match as a trie in one flat array, so that threads and GPUs can share it. Word 0 is the number of
// address bits that the root takes, and the root follows; every other node takes four bits, which is one cache line.
// An entry is 0 for no route, a value plus 1, or the negated position of a node.
import { parseInteger } from '../base/validate.js';
import { parseIpv4, parseIpv6 } from './address.js';

const enum Trie {
  RootBits = 0,
  Root = 16,
  NodeBits = 4,
  NodeEntries = 16,
  /** Past this many routes, a 64 MiB root that settles most lookups in one read is worth its size. */
  LargeTable = 8192,
}

export interface Prefix {
  /** 4 or 16 bytes. Bits past `length` are ignored. */
  address: Uint8Array;
  length: number;
}

/** Reads `192.0.2.0/24` or `2001:db8::/32`. A bare address stands for itself. */
export function parsePrefix(text: string): Prefix {
  const slash = text.indexOf('/');
  const host = slash < 0 ? text : text.slice(0, slash);
  const address = host.includes(':') ? parseIpv6(host) : parseIpv4(host);
  const bits = address.length * 8;
  return { address, length: slash < 0 ? bits : parseInteger('a prefix length', text.slice(slash + 1), 0, bits) };
}

function nibbleAt(bytes: ArrayLike<number>, start: number, bit: number): number {
  return (bytes[start + (bit >> 3)] >> (4 - (bit & 4))) & 15;
}

function rootSlot(trie: Int32Array, bytes: ArrayLike<number>, start: number): number {
  return ((bytes[start] << 16) | (bytes[start + 1] << 8) | bytes[start + 2]) >> (24 - trie[Trie.RootBits]);
}

/** Longest-prefix lookup in what `PrefixTableBuilder` built, or in a copy of that in a shared block. */
export class PrefixTable {
  private readonly rootBits: number;

  constructor(private readonly trie: Int32Array) {
    this.rootBits = trie[Trie.RootBits];
  }

  /** The value of the longest prefix that covers the address, or -1. */
  lookup(address: Uint8Array): number {
    const { trie } = this;
    let entry = trie[Trie.Root + rootSlot(trie, address, 0)];
    for (let bit = this.rootBits; entry < 0; bit += Trie.NodeBits) entry = trie[nibbleAt(address, 0, bit) - entry];
    return entry - 1;
  }

  /** Replaces each of the first `count` IPv4 addresses with its value, or -1. Their cache misses overlap. */
  lookupIpv4(addresses: Int32Array, count: number): void {
    const { trie } = this;
    const belowRoot = 32 - this.rootBits;
    for (let i = 0; i < count; i++) {
      const address = addresses[i];
      let entry = trie[Trie.Root + (address >>> belowRoot)];
      for (let left = belowRoot; entry < 0;) entry = trie[((address >>> (left -= Trie.NodeBits)) & 15) - entry];
      addresses[i] = entry - 1;
    }
  }
}

/** Collects the prefixes of one address family. Of two that are equal, the later wins. */
export class PrefixTableBuilder {
  /** By prefix length: each route's address bytes, then its value. */
  private readonly byLength: number[][] = [];
  private routes = 0;
  private trie = new Int32Array(0);
  private used = 0;

  /** `value` is a whole number from 0 to 2^31 - 2. */
  add({ address, length }: Prefix, value: number): void {
    const list = (this.byLength[length] ??= []);
    for (let i = 0; i < keyBytes(length); i++) list.push(address[i]);
    list.push(value);
    this.routes++;
  }

  build(): Int32Array {
    const rootBits = this.routes > Trie.LargeTable ? 24 : 16;
    this.used = Trie.Root + 2 ** rootBits;
    this.trie = new Int32Array(this.used + (1 << 20));
    this.trie[Trie.RootBits] = rootBits;
    // Shortest first: a longer prefix then only overwrites, and never has to look below an entry.
    this.byLength.forEach((list, length) => {
      const size = keyBytes(length);
      for (let at = 0; at < list.length; at += size + 1) this.insert(list, at, length, list[at + size] + 1);
    });
    return this.trie.subarray(0, this.used);
  }

  private insert(bytes: number[], start: number, length: number, entry: number): void {
    let node: number = Trie.Root;
    let slot = rootSlot(this.trie, bytes, start);
    let bits = this.trie[Trie.RootBits];
    for (; bits < length; bits += Trie.NodeBits) {
      node = this.childAt(node + slot);
      slot = nibbleAt(bytes, start, bits);
    }
    const span = 1 << (bits - length);
    const first = node + (slot & -span);
    this.trie.fill(entry, first, first + span);
  }

  private childAt(position: number): number {
    const entry = this.trie[position];
    if (entry < 0) return -entry;
    if (this.used === this.trie.length) {
      const larger = new Int32Array(this.used * 2);
      larger.set(this.trie);
      this.trie = larger;
    }
    const child = this.used;
    this.used += Trie.NodeEntries;
    this.trie.fill(entry, child, this.used);
    this.trie[position] = -child;
    return child;
  }
}

/** At least the three that the root reads. */
function keyBytes(length: number): number {
  return Math.max(3, Math.ceil(length / 8));
}
