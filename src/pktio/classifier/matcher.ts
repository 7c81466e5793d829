// Bit-vector matching. For each byte of the fields in use, a table gives the rules that accept each of its values, 32
// rules to a word. ANDing those words leaves the rules that match, whatever their masks, and the lowest bit is the best.
// Tables of the same kind, with a bit for each block of 32 rules, first say which blocks are worth a look.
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

/** By the position of a byte in the key: for each of its values, the rules or blocks that accept it. */
type Columns = Map<number, Int32Array>;

/** In a new column, all `count` bits accept everything. */
function columnAt(columns: Columns, at: number, count: number): Int32Array {
  if (!columns.has(at)) columns.set(at, new Int32Array(Key.Values).fill(2 ** count - 1));
  return columns.get(at)!;
}

/** The position of the first byte in which a range's ends differ, or -1 for a single value. */
function firstLooseByte({ min, max }: Term): number {
  return min.findIndex((byte, i) => byte !== max[i]);
}

/** A byte behind a range's first loose one may have any value, until `isInRanges` has looked at the whole field. */
function columnsOf(rules: readonly PlacedTerm[][]): Columns {
  const columns: Columns = new Map();
  rules.forEach((terms, bit) => {
    for (const term of terms) {
      const last = firstLooseByte(term) < 0 ? term.min.length - 1 : firstLooseByte(term);
      for (let i = 0; i <= last; i++) {
        const accepting = columnAt(columns, term.at + i, rules.length);
        accepting[Key.Absent] &= ~(1 << bit);
        for (let value = 0; value < Key.Absent; value++) {
          const masked = value & term.mask[i];
          if (masked < term.min[i] || masked > term.max[i]) accepting[value] &= ~(1 << bit);
        }
      }
    }
  });
  return columns;
}

/** For the bytes that rule out any block: the blocks that have a rule which accepts each value. */
function summaryOf(blocks: readonly Columns[]): Columns {
  const summary: Columns = new Map();
  blocks.forEach((columns, bit) => {
    for (const [at, accepting] of columns) {
      for (let value = 0; value < Key.Values; value++) {
        if (accepting[value] === 0) columnAt(summary, at, blocks.length)[value] &= ~(1 << bit);
      }
    }
  });
  return summary;
}

function lowestBit(bits: number): number {
  return 31 - Math.clz32(bits & ~((bits - 1) | 0));
}

function compare(key: Uint16Array, at: number, bound: readonly number[]): number {
  for (let i = 0; i < bound.length; i++) if (key[at + i] !== bound[i]) return key[at + i] - bound[i];
  return 0;
}

/** Finds the first of at most 32 blocks of rules that a packet matches. */
export class Matcher {
  private readonly fields: Int32Array;
  private readonly key: Uint16Array;
  /** The position of the summary's first column, then that of each block's, and then the number of columns. */
  private readonly starts: Int32Array;
  private readonly allBlocks: number;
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
    const blocks = Array.from({ length: Math.ceil(rules.length / Block.Rules) }, (_, block) =>
      columnsOf(placed.slice(block * Block.Rules, (block + 1) * Block.Rules)),
    );
    const groups = [blocks.length > 1 ? summaryOf(blocks) : [], ...blocks];
    const columns: [at: number, accepting: Int32Array][] = [];
    this.starts = Int32Array.of(0, ...groups.map((group) => columns.push(...group)));
    this.allBlocks = (2 ** blocks.length - 1) | 0;
    this.fields = Int32Array.from([...fields.values()].flat());
    this.key = new Uint16Array(keySize);
    this.keyAt = Int32Array.from(columns, ([at]) => at);
    this.accepting = new Int32Array(columns.length * Key.Values);
    columns.forEach(([, accepting], column) => this.accepting.set(accepting, column * Key.Values));
    this.ranges = placed.map((terms) => terms.filter((term) => firstLooseByte(term) >= 0));
  }

  /** The rule's position, or -1. */
  find(headers: Headers): number {
    const { fields, key } = this;
    for (let at = 0; at < fields.length; at += Slot.Words) {
      headers.extract(fields[at], fields[at + Slot.Offset], fields[at + Slot.Size], key, fields[at + Slot.KeyAt]);
    }
    for (let blocks = this.allBlocks & this.intersect(0); blocks !== 0; blocks &= (blocks - 1) | 0) {
      const block = lowestBit(blocks);
      for (let rules = this.intersect(block + 1); rules !== 0; rules &= (rules - 1) | 0) {
        const rule = (block << Block.Shift) + lowestBit(rules);
        if (this.isInRanges(this.ranges[rule])) return rule;
      }
    }
    return -1;
  }

  /** `group` is a position in `starts`. */
  private intersect(group: number): number {
    const { key, keyAt, accepting, starts } = this;
    let bits = -1;
    for (let column = starts[group], end = starts[group + 1]; column < end; column++) {
      bits &= accepting[(column * Key.Values + key[keyAt[column]]) | 0];
    }
    return bits;
  }

  private isInRanges(ranges: readonly PlacedTerm[]): boolean {
    for (let i = 0; i < ranges.length; i++) {
      const { at, min, max } = ranges[i];
      if (compare(this.key, at, min) < 0 || compare(this.key, at, max) > 0) return false;
    }
    return true;
  }
}
