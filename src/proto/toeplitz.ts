/** The key of Microsoft's specification of receive side scaling, which NICs and ODP use by default. */
const KEY = '6d5a56da255b0ec24167253d43a38fb0d0ca2bcbae7b30b477cb2da38030f20c6a42b73bbeac01fa';
const MAX_INPUT_BYTES = 36;

/** For each position in the input and each byte there, what it adds to the hash. */
function buildTable(): Int32Array {
  const key = Buffer.from(KEY, 'hex');
  const table = new Int32Array(MAX_INPUT_BYTES << 8);
  for (let index = 0; index < table.length; index++) {
    const position = index >> 8;
    const lowestBit = index & -index & 0xff;
    if (lowestBit === 0) continue;
    const shift = Math.clz32(lowestBit) - 24;
    const window = (key.readInt32BE(position) << shift) | (key[position + 4] >> (8 - shift));
    table[index] = table[index ^ lowestBit] ^ window;
  }
  return table;
}

let table: Int32Array | undefined;

/**
 * The Toeplitz hash of the bytes from `start` up to `end`, when they stand at `position` of an input of at most 36
 * bytes. The hash of a whole input is the exclusive or of its parts': the two addresses, then the two ports. It is signed.
 */
export function toeplitz(bytes: Uint8Array, start: number, end: number, position: number): number {
  const rows = (table ??= buildTable());
  let hash = 0;
  for (let at = start; at < end; at++) hash ^= rows[((position + at - start) << 8) | bytes[at]];
  return hash;
}
