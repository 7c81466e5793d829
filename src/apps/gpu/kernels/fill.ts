// Kernel source.
import { thread, type Bytes } from 'odp-emu/kernel';

export default function fill(words: Bytes, factor: number): void {
  words.store32le(4 * thread.globalIndex, (thread.globalIndex + 1) * factor);
}
