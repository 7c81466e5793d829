// What the threads of the queue and barrier validation cases run.
import assert from 'node:assert/strict';
import { Barrier } from 'odp-emu';
import { fill, numberOf, until } from './events.js';

/** Two threads pass events to and fro, and each must see them in order. */
export function pair(odp, { barrier, burst, rounds }) {
  const { index } = odp.worker;
  const [source, destination] = [index, 1 - index].map((side) => odp.queue.lookup(`side-${side}`));
  if (index < 2) assert.equal(fill(odp, destination, burst), burst);
  new Barrier(barrier).wait();
  if (index >= 2) return 0;
  for (let round = 0; round < rounds; round++) {
    let event;
    until(odp, () => (event = source.dequeue()) !== undefined);
    assert.equal(numberOf(odp, event), round % burst);
    assert.ok(destination.enqueue(event));
  }
  return rounds;
}

export function recycle(odp, { barrier, rounds }) {
  const queue = odp.queue.lookup('common');
  let moved = 0;
  new Barrier(barrier).wait();
  for (let round = 0; round < rounds; round++) {
    const event = queue.dequeue();
    if (event === undefined) continue;
    assert.ok(queue.enqueue(event));
    moved++;
  }
  return moved;
}

/** In each round one thread is slow, and counts it as an error if another has gone past the barrier without it. */
export function slowThread(odp, { barrier, shared, useBarrier, rounds }) {
  const { index, count } = odp.worker;
  const [passed, finished, arrived] = [0, 1, 2];
  const tested = new Barrier(barrier);
  let errors = 0;
  for (let round = 0; round < rounds; round++) {
    Atomics.add(shared, arrived, 1);
    until(odp, () => Atomics.load(shared, arrived) >= (round + 1) * count);
    const isSlow = round % count === index;
    if (isSlow) {
      if (useBarrier) odp.clock.sleep(1e6);
      else until(odp, () => Atomics.load(shared, passed) > round);
      if (Atomics.load(shared, passed) !== round) errors++;
    }
    if (useBarrier) tested.wait();
    Atomics.store(shared, passed, round + 1);
    if (isSlow) Atomics.store(shared, finished, round + 1);
    until(odp, () => Atomics.load(shared, finished) > round);
  }
  return errors;
}

export function reuse(odp, { barrier: state, shared, rounds }) {
  const { index, count } = odp.worker;
  const barrier = new Barrier(state);
  const expected = [0, 0];
  for (let round = 0, interval = 1; round < rounds; round++) {
    if (round % (2 * count) === index) odp.clock.sleep(50_000);
    barrier.wait();
    [1, round].forEach((amount, word) => {
      Atomics.add(shared, word, amount);
      expected[word] += amount * count;
    });
    if (round % interval !== 0 && round < rounds - 1) continue;
    interval++;
    barrier.wait();
    assert.deepEqual([...shared], expected);
  }
  return expected[0];
}
