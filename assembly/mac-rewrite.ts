import { Field, State } from '../src/pools/layout';
import { descriptorOf, isValid } from './descriptor';

const ETHERNET_HEADER: u32 = 14;

/**
 * Blends each packet's first 16 bytes with its output port's row of `table`: 16 bytes of addresses, then a 16-byte
 * mask of those to write. The ports are at `outputs`, one every `outputStride` bytes (0 when all share one).
 * Returns how many were done, stopping at a packet that is invalid, shared, or has no whole header in one piece.
 */
export function rewriteMacs(burst: usize, count: u32, outputs: usize, outputStride: usize, table: usize): u32 {
  for (let done: u32 = 0; done < count; done++) {
    const handle = load<i32>(burst + done * 4);
    const descriptor = descriptorOf(handle);
    if (!isValid(descriptor, handle) || load<u32>(descriptor, Field.SegLen * 4) < ETHERNET_HEADER) return done;
    if (load<i32>(descriptor, Field.State * 4) & State.Shared) return done;
    const row = table + (load<u32>(outputs + done * outputStride) << 5);
    const data = load<u32>(descriptor, Field.Data * 4);
    // Guard bytes follow every buffer, so 16 bytes from a header's start are the packet's own to store.
    v128.store(data, v128.bitselect(v128.load(row), v128.load(data), v128.load(row, 16)));
  }
  return count;
}
