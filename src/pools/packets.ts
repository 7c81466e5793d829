import { OdpError } from '../base/errors.js';
import { describe } from '../base/text.js';
import { badArgument, integerIn } from '../base/validate.js';
import type { Burst } from './burst.js';
import type { Packet } from './handles.js';
import { Field, Kind } from './layout.js';
import { PacketHeaders } from './packet-headers.js';
import type { Pool } from './pool.js';

/** `odp.packet`. Whoever allocates, copies or receives a packet owns it until they free, send or enqueue it. */
export class Packets extends PacketHeaders {
  /** Its bytes are not cleared. Undefined if the pool is too empty, or `len` is 0 or past the pool's `maxLen`. */
  alloc(pool: Pool, len: number): Packet | undefined {
    this.allocator.checkPoolOf(Kind.Packet, pool);
    return isAllocatable(pool, len) ? this.allocAnyLength(pool, len) : undefined;
  }

  /** Puts up to `count` new packets in `burst` and returns how many; -1 for a length that `alloc` refuses. */
  allocBurst(pool: Pool, len: number, burst: Burst, count: number): number {
    burst.check(this.memory, count);
    this.allocator.checkPoolOf(Kind.Packet, pool);
    if (!isAllocatable(pool, len)) return -1;
    if (len <= pool.shape.segLen) return this.allocator.allocMany(pool, burst.address, count, len);
    for (let i = 0; i < count; i++) {
      const packet = this.allocAnyLength(pool, len);
      if (packet === undefined) return i;
      burst.set(i, packet);
    }
    return count;
  }

  /** A packet with a copy of `bytes`. Throws if the pool is too empty. */
  from(pool: Pool, bytes: Uint8Array | readonly number[]): Packet {
    if (!(bytes instanceof Uint8Array) && !Array.isArray(bytes)) throw badArgument('a frame', 'bytes', bytes);
    const packet = this.alloc(pool, integerIn("a frame's length", bytes.length, 1, pool.shape.maxLen));
    if (packet === undefined) {
      throw new OdpError('EXHAUSTED', `pool "${pool.name}" has no room left for ${bytes.length} bytes`);
    }
    this.copyFromMem(packet, 0, bytes instanceof Uint8Array ? bytes : Uint8Array.from(bytes));
    return packet;
  }

  /** An independent packet with the same bytes and metadata, or undefined if the pool has no room. */
  copy(packet: Packet, pool: Pool = this.pool(packet)): Packet | undefined {
    const len = this.len(packet);
    const copy = len <= pool.shape.maxLen ? this.allocAnyLength(pool, len) : undefined;
    if (copy === undefined) return undefined;
    this.copyFromPacket(copy, 0, packet, 0, len);
    this.copyMetadata(copy, packet);
    return copy;
  }

  print(packet: Packet): string {
    return describe(`packet ${packet}`, {
      pool: this.pool(packet).name,
      len: this.len(packet),
      segments: this.segments(packet)
        .map((segment) => segment.length)
        .join(' + '),
      headroom: this.headroom(packet),
      tailroom: this.tailroom(packet),
      input: this.inputIndex(packet) ?? 'none',
      timestamp: String(this.timestamp(packet) ?? 'none'),
    });
  }

  /** @internal Allows an empty packet, since a capture may have a record of no bytes. */
  allocAnyLength(pool: Pool, len: number): Packet | undefined {
    const head = this.allocator.alloc(pool, len);
    return head === 0 ? undefined : (this.words[head + Field.Handle] as Packet);
  }
}

function isAllocatable(pool: Pool, len: number): boolean {
  return integerIn('a length', len, 0, 0x7fffffff) > 0 && len <= pool.shape.maxLen;
}
