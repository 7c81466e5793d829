// Bit-vector matching. For each byte of the fields in use, a table gives the rules that accept each of its values, 32
// rules to a word. ANDing those words leaves the rules that match, whatever their masks, and the lowest bit is the best.
import { type Headers, Key } from './headers.js';
import type { Term } from './terms.js';

const enum Block {
  Shift = 5,
  Rules = 1 << Shift,
}

/** Words for each field in `Matcher.fields`. */
const enum Slot {
  Source,
  Offset,
  Size,
  KeyAt,
  Words,
}

/** A term, and where its field is in the key. */
interface PlacedTerm extends Term {
  at: number;
}

/** For one byte of the key, and one block: the rules that accept each value. */
interface Column {
  at: number;
  accepting: Int32Array;
}

/** The position of the first byte in which a range's ends differ, or -1 for a single value. */
function firstLooseByte({ min, max }: Term): number {
  return min.findIndex((byte, i) => byte !== max[i]);
}

/** A byte behind a range's first loose one may have any value, until `isInRanges` has looked at the whole field. */
function columnsOf(rules: readonly PlacedTerm[][]): Column[] {
  const columns = new Map<number, Int32Array>();
  rules.forEach((terms, bit) => {
    for (const term of terms) {
      const last = firstLooseByte(term) < 0 ? term.min.length - 1 : firstLooseByte(term);
      for (let i = 0; i <= last; i++) {
        const accepting = columns.get(term.at + i) ?? new Int32Array(Key.Values).fill(2 ** rules.length - 1);
        columns.set(term.at + i, accepting);
        accepting[Key.Absent] &= ~(1 << bit);
        for (let value = 0; value < Key.Absent; value++) {
          const masked = value & term.mask[i];
          if (masked < term.min[i] || masked > term.max[i]) accepting[value] &= ~(1 << bit);
        }
      }
    }
  });
  // The byte that tells most rules apart goes first: it is the likeliest to rule out the whole block.
  const ranked = [...columns].map(([at, accepting]) => ({ at, accepting, variety: new Set(accepting).size }));
  return ranked.sort((a, b) => b.variety - a.variety);
}

function compare(key: Uint16Array, at: number, bound: readonly number[]): number {
  for (let i = 0; i < bound.length; i++) if (key[at + i] !== bound[i]) return key[at + i] - bound[i];
  return 0;
}

/** Finds the first of a list of rules that a packet matches. */
export class Matcher {
  private readonly fields: Int32Array;
  private readonly key: Uint16Array;
  /** For each block, the position of its first column; and then the number of columns. */
  private readonly blocks: Int32Array;
  private readonly keyAt: Int32Array;
  private readonly accepting: Int32Array;
  /** For each rule, the terms that the tables do not settle. */
  private readonly ranges: PlacedTerm[][];

  constructor(rules: readonly (readonly Term[])[]) {
    const fields = new Map<string, number[]>();
    let keySize = 0;
    const place = (term: Term): PlacedTerm => {
      const field = [term.source, term.offset, term.mask.length];
      if (!fields.has(`${field}`)) {
        fields.set(`${field}`, [...field, keySize]);
        keySize += term.mask.length;
      }
      return { ...term, at: fields.get(`${field}`)![Slot.KeyAt] };
    };
    const placed = rules.map((terms) => terms.map(place));
    const columns: Column[] = [];
    this.blocks = new Int32Array(Math.ceil(rules.length / Block.Rules) + 1);
    for (let block = 1; block < this.blocks.length; block++) {
      this.blocks[block] = columns.push(...columnsOf(placed.slice((block - 1) * Block.Rules, block * Block.Rules)));
    }
    this.fields = Int32Array.from([...fields.values()].flat());
    this.key = new Uint16Array(keySize);
    this.keyAt = Int32Array.from(columns, ({ at }) => at);
    this.accepting = new Int32Array(columns.length * Key.Values);
    columns.forEach(({ accepting }, column) => this.accepting.set(accepting, column * Key.Values));
    this.ranges = placed.map((terms) => terms.filter((term) => firstLooseByte(term) >= 0));
  }

  /** The rule's position, or -1. */
  find(headers: Headers): number {
    const { fields, key, blocks, keyAt, accepting } = this;
    for (let at = 0; at < fields.length; at += Slot.Words) {
      headers.extract(fields[at], fields[at + Slot.Offset], fields[at + Slot.Size], key, fields[at + Slot.KeyAt]);
    }
    for (let block = 0; block + 1 < blocks.length; block++) {
      let left = -1;
      for (let column = blocks[block], end = blocks[block + 1]; column < end && left !== 0; column++) {
        left &= accepting[column * Key.Values + key[keyAt[column]]];
      }
      for (; left !== 0; left &= (left - 1) | 0) {
        const rule = (block << Block.Shift) + 31 - Math.clz32(left & ~((left - 1) | 0));
        if (this.isInRanges(this.ranges[rule])) return rule;
      }
    }
    return -1;
  }

  private isInRanges(ranges: readonly PlacedTerm[]): boolean {
    for (let i = 0; i < ranges.length; i++) {
      const { at, min, max } = ranges[i];
      if (compare(this.key, at, min) < 0 || compare(this.key, at, max) > 0) return false;
    }
    return true;
  }
}
