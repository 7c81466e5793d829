// Kernel source.
import { thread, type Bytes } from 'odp-emu/kernel';

export default function increment(words: Bytes): void {
  for (let at = 4 * thread.globalIndex; at < words.length; at += 4 * thread.count) {
    words.store32le(at, words.load32le(at) + 1);
  }
}
