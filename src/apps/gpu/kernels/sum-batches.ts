// Kernel source.
import { block, shared, thread, type Bytes } from 'odp-emu/kernel';
import { sumPackets } from './sum-batch.js';

const arrived = shared(4);

/** Serves a batch each time the card's counter moves, and rings back the number served, or all ones on a timeout. */
export default function sumBatches(
  buffer: Bytes,
  slotBytes: number,
  sums: Bytes,
  counter: Bytes,
  bell: Bytes,
  timeoutMicroseconds: number,
): void {
  for (let batch = 0; batch < sums.length / 4; batch++) {
    if (thread.index === 0) arrived.store32le(0, counter.waitWhile(0, batch, timeoutMicroseconds));
    block.barrier();
    if (arrived.load32le(0) === batch) {
      if (thread.index === 0) bell.atomicStore(0, 0xffffffff);
      return;
    }
    sumPackets(buffer, slotBytes, sums, batch);
    block.barrier();
    if (thread.index === 0) bell.atomicStore(0, batch + 1);
  }
}
