import { Field, Handle } from '../src/pools/layout';

/** The address of the descriptor of a handle or an index. It is inside the table whatever the value. */
export function descriptorOf(handle: i32): usize {
  return (handle & Handle.IndexMask) << (Handle.WordShift + 2);
}

export function isValid(descriptor: usize, handle: i32): bool {
  return load<i32>(descriptor, Field.Handle * 4) === handle;
}
