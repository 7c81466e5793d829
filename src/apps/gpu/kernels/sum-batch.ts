// Kernel source.
import { thread, type Bytes } from 'odp-emu/kernel';

/** Adds the words of every packet in a capture card's buffer to word `batch` of `sums`. */
export function sumPackets(buffer: Bytes, slotBytes: number, sums: Bytes, batch: number): void {
  for (let index = thread.index; index < buffer.load32le(0); index += thread.count) {
    const slot = 16 + index * slotBytes;
    const packet = buffer.packet(slot + 16, buffer.load32le(slot), index);
    let sum = 0;
    for (let chunk = 0; chunk < packet.chunks; chunk++) {
      const [first, second, third, fourth] = packet.loadChunk(chunk);
      sum += first + second + third + fourth;
    }
    sums.atomicAdd(4 * batch, sum);
  }
}

export default function sumBatch(buffer: Bytes, slotBytes: number, sums: Bytes, batch: number): void {
  sumPackets(buffer, slotBytes, sums, batch);
}
