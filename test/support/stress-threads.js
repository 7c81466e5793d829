import assert from 'node:assert/strict';
import { SpinLock, TicketLock } from 'odp-emu';
import { Random } from '../../dist/base/random.js';

export const FLOWS = 8;
/** Words of `shared`. Then come the next number that each flow must have, or a flag for each packet. */
export const Word = { made: 0, done: 1, makerLock: 2, tallyLock: 3, rest: 5 };

/**
 * Each thread, at random: makes numbered packets for the first scheduled queues, moves packets from those to the last
 * ones (as copies now and then), or checks and frees packets of the last. `shared` counts the packets.
 */
export function stress(odp, { shared, total, keepsOrder }) {
  const { packet: packets, scheduler } = odp;
  const random = new Random(odp.seed * 64 + odp.worker.index);
  const pool = odp.pool.lookup('packets');
  const [first, last] = ['first', 'last'].map((name) => odp.queue.all().filter((queue) => queue.name === name));
  const [makerLock, tallyLock] = [new SpinLock(shared, Word.makerLock), new TicketLock(shared, Word.tallyLock)];
  const [burst, checked] = [packets.burst(16), packets.burst(16)];
  const flowOf = (packet) => packets.readU32(packet, 0) % FLOWS;

  function make() {
    if (!makerLock.tryLock()) return;
    for (let left = random.below(24); left > 0 && shared[Word.made] < total; left--) {
      const packet = packets.alloc(pool, 60);
      if (packet === undefined) break;
      packets.writeU32(packet, 0, shared[Word.made]);
      if (first[flowOf(packet) % first.length].enqueue(packet)) shared[Word.made]++;
      else packets.free(packet);
    }
    makerLock.unlock();
  }

  /** The last queues are plain and small. One thread at a time empties them, so what it sees is their order. */
  function check() {
    tallyLock.lock();
    for (const queue of last) {
      const count = queue.dequeueBurst(checked, 16);
      for (let i = 0; i < count; i++) {
        const number = packets.readU32(checked.get(i), 0);
        if (keepsOrder) assert.equal(Math.floor(number / FLOWS), shared[Word.rest + (number % FLOWS)]++);
        else assert.equal(shared[Word.rest + number]++, 0);
      }
      packets.freeBurst(checked, count);
      shared[Word.done] += count;
    }
    tallyLock.unlock();
  }

  function move() {
    const count = scheduler.scheduleBurst(burst, 1 + random.below(16));
    if (count === 0 || random.below(64) === 0) odp.clock.sleep(20_000);
    for (let i = 0; i < count; i++) {
      const copy = random.below(8) === 0 ? packets.copy(burst.get(i)) : undefined;
      if (copy !== undefined) packets.free(burst.get(i));
      const packet = copy ?? burst.get(i);
      while (!last[flowOf(packet) % last.length].enqueue(packet)) check();
    }
    scheduler.release();
  }

  while (Atomics.load(shared, Word.done) < total) [make, move, move, check][random.below(4)]();
}
