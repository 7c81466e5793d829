import { roundUp } from '../../base/memory.js';
import { loadLibrary } from '../../base/native.js';
import { declare, type NativeCall } from '../native/calls.js';

const HUGE_PAGE = 2 << 20;

/** As in Linux's mman-common.h: for pages yet to be touched, and for those that were. */
const enum Advice {
  HugePage = 14,
  Collapse = 25,
}

let madvise: NativeCall | undefined;

/**
 * Asks Linux for huge pages, which cannot be had once the memory is pinned. The packets of large batches lie on more
 * small pages than a processor can translate at once. A refusal only costs speed.
 */
export function preferHugePages(address: number, size: number): void {
  const start = roundUp(address, HUGE_PAGE);
  const length = Math.floor((address + size - start) / HUGE_PAGE) * HUGE_PAGE;
  if (length <= 0 || process.platform !== 'linux') return;
  madvise ??= declare(loadLibrary(['libc.so.6'], 'the cuda device needs glibc'), {
    madvise: 'uintptr_t, size_t, int',
  }).madvise;
  madvise(start, length, Advice.HugePage);
  madvise(start, length, Advice.Collapse);
}
