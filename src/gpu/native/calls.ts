import { roundUp } from '../../base/memory.js';
import { koffi, type NativeLibrary } from '../../base/native.js';

const PAGE = 4096;

/** A C function of a GPU library. Handles and addresses cross as plain numbers, so that a call makes no BigInt. */
export type NativeCall = (...values: unknown[]) => number;

/** Declares each function of `signatures`, which gives its parameter types. All return a status, unless in `results`. */
export function declare<Name extends string>(
  library: NativeLibrary,
  signatures: Record<Name, string>,
  results: Partial<Record<NoInfer<Name>, string>> = {},
): Record<Name, NativeCall> {
  const names = Object.keys(signatures) as Name[];
  const calls = names.map((name) => [name, library.func(`${results[name] ?? 'int'} ${name}(${signatures[name]})`)]);
  return Object.fromEntries(calls) as Record<Name, NativeCall>;
}

/** Runs a call that hands back a handle, an address or a size through a pointer. */
export function output(call: (result: BigUint64Array) => void): number {
  const result = new BigUint64Array(1);
  call(result);
  return Number(result[0]);
}

/** Runs a call that fills a buffer of `size` bytes with a C string. */
export function outputText(size: number, call: (result: Buffer) => void): string {
  const result = Buffer.alloc(size + 1);
  call(result);
  return result.toString('utf8', 0, result.indexOf(0)).trim();
}

export function addressOf(bytes: ArrayBufferView): number {
  return Number(koffi().address(bytes));
}

/** Zeroed bytes that share no page with others. */
export function wholePages(size: number): Uint8Array {
  const buffer = new SharedArrayBuffer(roundUp(size, PAGE) + PAGE);
  const address = addressOf(new Uint8Array(buffer));
  return new Uint8Array(buffer, roundUp(address, PAGE) - address, size);
}
