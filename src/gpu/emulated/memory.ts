import { roundUp } from '../../base/memory.js';
import type { Layout } from '../device.js';

const PAGE_BYTES = 4096;
const GUARD_BYTE = 0xa5;
/** Fresh device memory is not zero on a card, so nothing may come to rely on that here. */
const POISON_BYTE = 0xcd;

/** Bytes that a kernel can be given: a buffer's, a table's, or one block's shared memory. */
export class Memory {
  readonly view: DataView;
  readonly isPitched: boolean;
  /** A flag for each byte that has been written, where reads of the others are reported. */
  defined: Uint8Array | undefined = undefined;
  /** The race detector's index of this memory. */
  history: { owner: number; places: Int32Array } | undefined = undefined;
  /** Counts the copies and kernels that may have written here. */
  version = 0;

  constructor(
    readonly name: string,
    readonly location: 'device' | 'host' | 'chip',
    readonly layout: Layout,
    readonly bytes: Uint8Array,
    readonly pages?: GuardedPages,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.isPitched = layout.rowBytes !== layout.size;
  }

  /** Makes the contents undefined, as they are in new device memory. */
  poison(checks: boolean): this {
    this.bytes.fill(POISON_BYTE);
    if (checks) this.defined = new Uint8Array(this.bytes.length);
    return this;
  }

  /** The offset of the first byte of the range that was never written, or -1. */
  firstUndefined(offset: number, size: number): number {
    const { defined } = this;
    if (defined) for (let at = offset; at < offset + size; at++) if (defined[at] === 0) return at;
    return -1;
  }

  /** Names the guard region in which an access outside the data lands. */
  describeGuard(offset: number, size: number): string {
    const { rows, rowPitch, slicePitch, size: end } = this.layout;
    if (offset < 0 || offset + size > end) {
      const page = this.pages?.isMapped(offset, size) ? "on the data's own page" : "off the data's pages";
      return `the guard ${offset < 0 ? 'before' : 'after'} the data, ${page}`;
    }
    const slice = Math.floor(offset / slicePitch);
    const row = Math.floor((offset % slicePitch) / rowPitch);
    return row < rows ? `the guard after row ${row} of slice ${slice}` : `the guard after slice ${slice}`;
  }
}

/** Whole pages with a guard page on each side. The data lies against one edge, and guard bytes fill the rest. */
export class GuardedPages {
  readonly data: Uint8Array;
  private readonly pages: Uint8Array;

  constructor(size: number, align: 'left' | 'right') {
    const span = roundUp(size, PAGE_BYTES);
    const start = PAGE_BYTES + (align === 'left' ? 0 : span - roundUp(size, 16));
    this.pages = new Uint8Array(span + 2 * PAGE_BYTES).fill(GUARD_BYTE, 0, start).fill(GUARD_BYTE, start + size);
    this.data = this.pages.subarray(start, start + size);
  }

  /** The offset from the data of the first guard byte that has changed. */
  findDamage(): number | undefined {
    const { pages, data } = this;
    for (let at = 0; at < pages.length; at++) {
      if (at === data.byteOffset) at += data.length;
      if (pages[at] !== GUARD_BYTE) return at - data.byteOffset;
    }
    return undefined;
  }

  /** Whether a range lies on the data's own pages, where a card's page tables would let it through. */
  isMapped(offset: number, size: number): boolean {
    const at = this.data.byteOffset + offset;
    return at >= PAGE_BYTES && at + size <= this.pages.length - PAGE_BYTES;
  }
}
