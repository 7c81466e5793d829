const VECTOR_STEP: usize = 16;

/** Copies between ranges that do not overlap. `memory.copy` would call out of WebAssembly for every packet. */
export function copyBytes(target: usize, source: usize, length: usize): void {
  if (length < VECTOR_STEP) {
    for (let at: usize = 0; at < length; at++) store<u8>(target + at, load<u8>(source + at));
    return;
  }
  let at: usize = 0;
  for (; at + 64 <= length; at += 64) {
    const from = source + at;
    const to = target + at;
    v128.store(to, v128.load(from));
    v128.store(to, v128.load(from, 16), 16);
    v128.store(to, v128.load(from, 32), 32);
    v128.store(to, v128.load(from, 48), 48);
  }
  const last = length - VECTOR_STEP;
  for (; at < last; at += VECTOR_STEP) v128.store(target + at, v128.load(source + at));
  v128.store(target + last, v128.load(source + last));
}
