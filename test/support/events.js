import { Barrier, createOdp, startThreads } from 'odp-emu';
import { instance } from './instance.js';

const wordOf = (odp, event) => {
  const { buffer, byteOffset } = odp.buffer.data(event);
  return new Uint32Array(buffer, byteOffset, 1);
};

export const numberOf = (odp, event) => wordOf(odp, event)[0];

export function setNumber(odp, event, number) {
  wordOf(odp, event)[0] = number;
  return event;
}

/** A buffer of the pool named `buffers`, with a number in its bytes. */
export const numbered = (odp, number, pool = odp.pool.lookup('buffers')) =>
  setNumber(odp, odp.buffer.alloc(pool), number);

export const range = (count, first = 0) => Array.from({ length: count }, (_, i) => first + i);

/** Enqueues buffers numbered from 0, one by one, and returns how many were taken. */
export function fill(odp, queue, count, pool = odp.pool.lookup('buffers')) {
  return range(count).filter((number) => queue.enqueue(numbered(odp, number, pool))).length;
}

/** Frees all that `take` gives, and returns the numbers. */
export function takeAll(odp, take) {
  const numbers = [];
  for (let event; (event = take()) !== undefined; odp.event.free(event)) numbers.push(numberOf(odp, event));
  return numbers;
}

export const drainScheduler = (odp) => takeAll(odp, () => odp.scheduler.schedule());
export const drainQueue = (odp, queue) => takeAll(odp, () => queue.dequeue());

/** As `instance`, with a pool named `buffers`. */
export function bufferInstance(t, { num = 2048, ...options } = {}) {
  const { odp } = instance(t, { pool: { num: 1 }, ...options });
  return { odp, pool: odp.pool.create('buffers', { type: 'buffer', num, size: 64 }) };
}

/**
 * One instance with real threads for all the serial tests of a file, since threads take long to start.
 * `run(name, arg)` calls an export of `module` in each; `arg.barrier` is the state of a barrier for them.
 */
export function threadedInstance(test, module, { count, num }) {
  const odp = createOdp({ checks: false });
  const pool = odp.pool.create('buffers', { type: 'buffer', num, size: 64 });
  const threads = startThreads(odp, count);
  test.after.always(async () => {
    await threads.close();
    odp.close();
  });
  const run = (name, arg) => threads.run(module, name, { barrier: Barrier.create(count).state, ...arg });
  return { odp, pool, run };
}

export const sharedWords = (count) => new Int32Array(new SharedArrayBuffer(count * 4));

/** Sleeps, so that the thread which will make `isDone` true gets a core. */
export function until(odp, isDone) {
  const deadline = odp.clock.now() + 30e9;
  while (!isDone()) {
    if (odp.clock.now() > deadline) throw new Error('the other threads never got there');
    odp.clock.sleep(20_000);
  }
}

export const sum = (counts) => counts.reduce((total, count) => total + count, 0);
