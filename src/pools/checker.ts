import { OdpError } from '../base/errors.js';
import type { SharedMemory } from '../base/memory.js';
import { Field } from './layout.js';
import type { Pool } from './pool.js';
import { GUARD_BYTES } from './pool-storage.js';

const GUARD_VALUE = 0xa5;
const LIBRARY_FOLDER = new URL('..', import.meta.url).href;

interface Site {
  stack?: string;
}

/** Checked mode's watch over one thread's allocations: guard bytes, and where each event came from. */
export class Checker {
  private readonly sites = new Map<number, { handle: number; site: Site }>();

  constructor(private readonly memory: SharedMemory) {}

  /** Captures the call stack, once for a whole burst. It is formatted only if it is ever reported. */
  captureSite(): Site {
    const site = {};
    Error.captureStackTrace(site);
    return site;
  }

  allocated(pool: Pool, descriptor: number, site: Site): void {
    const { words, bytes } = this.memory;
    const guard = pool.bufferEnd(descriptor);
    for (let i = 0; i < GUARD_BYTES; i++) bytes[guard + i] = GUARD_VALUE;
    this.sites.set(descriptor, { handle: words[descriptor + Field.Handle], site });
  }

  checkGuard(pool: Pool, segment: number, packet: number): void {
    const guard = pool.bufferEnd(segment);
    for (let i = 0; i < GUARD_BYTES; i++) {
      if (this.memory.bytes[guard + i] === GUARD_VALUE) continue;
      const where = `of pool "${pool.name}", allocated ${this.siteOf(packet)}`;
      throw new OdpError('CORRUPT', `byte ${i} past the end of a buffer ${where}, was overwritten`);
    }
  }

  /** The first caller outside the library or, when the library allocated for itself, the part that did. */
  siteOf(descriptor: number): string {
    const current = this.memory.words[descriptor + Field.Handle];
    const known = this.sites.get(descriptor);
    if (known?.handle !== Math.max(current, ~current)) return 'on another thread';
    const frames = (known.site.stack ?? '').split('\n').slice(1);
    const frame =
      frames.find((line) => !line.includes(LIBRARY_FOLDER) && !/node:|<anonymous>\)/.test(line)) ??
      frames.find((line) => !line.includes(`${LIBRARY_FOLDER}pools/`));
    return frame?.trim() ?? 'at an unknown place';
  }
}
