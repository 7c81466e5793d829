// What the threads of the scheduler's validation cases run. The cases of one thread call the same functions.
import assert from 'node:assert/strict';
import { Barrier, SpinLock, TicketLock } from 'odp-emu';
import { drainScheduler, numbered, numberOf, setNumber, until } from './events.js';

export const ORDERED_LOCKS = 2;
/** Words of `shared`. Each queue then has one for each ordered lock, of which an atomic queue uses the first. */
export const Word = { left: 0, ticketLock: 1, spinLock: 3, queues: 4 };

const meet = (barrier) => barrier && new Barrier(barrier).wait();

function checkOrdered(odp, burst, count, output, shared, word) {
  const copies = (output.context ??= odp.event.burst(burst.capacity));
  for (let i = 0; i < count; i++) copies.set(i, numbered(odp, numberOf(odp, burst.get(i))));
  assert.equal(output.enqueueBurst(copies, count), count);
  for (let lock = 0; lock < ORDERED_LOCKS; lock++) {
    odp.scheduler.orderLock(lock);
    assert.equal(numberOf(odp, burst.get(0)), shared[word + lock]);
    shared[word + lock] += count;
    odp.scheduler.orderUnlock(lock);
  }
}

function checkExclusion(odp, lock) {
  assert.ok(lock.tryLock(), 'two threads hold one atomic context');
  for (let i = 0; i < 50; i++) odp.clock.now();
  lock.unlock();
}

/** Takes events from queues named `in-N` until none is left, and holds each to what its queue's `sync` promises. */
export function consume(odp, { barrier, shared, multi, exclusive }) {
  const { scheduler } = odp;
  const byName = new Map(odp.queue.all().map((queue) => [queue.name, queue]));
  const counting = new TicketLock(shared, Word.ticketLock);
  const burst = odp.event.burst(4);
  const takeOne = (event = scheduler.schedule()) => (event === undefined ? 0 : (burst.set(0, event), 1));
  let total = 0;
  meet(barrier);
  while (Atomics.load(shared, Word.left) > 0) {
    const count = multi ? scheduler.scheduleBurst(burst, 4) : takeOne();
    assert.ok(count >= 0 && count <= 4);
    if (count === 0) {
      odp.clock.sleep(20_000);
      continue;
    }
    const { name, params } = scheduler.source;
    const position = Number(name.slice('in-'.length));
    const word = Word.queues + position * ORDERED_LOCKS;
    if (params.sync === 'ordered') checkOrdered(odp, burst, count, byName.get(`out-${position}`), shared, word);
    for (let i = 0; i < count; i++) {
      assert.ok(odp.event.isValid(burst.get(i)));
      if (params.sync === 'atomic') assert.equal(numberOf(odp, burst.get(i)), shared[word]++);
    }
    odp.event.freeBurst(burst, count);
    if (exclusive) checkExclusion(odp, new SpinLock(shared, Word.spinLock));
    scheduler.release();
    counting.lock();
    shared[Word.left] -= count;
    counting.unlock();
    total += count;
  }
  meet(barrier);
  assert.deepEqual(drainScheduler(odp), []);
  return total;
}

function leaveLoop({ scheduler }, barrier) {
  scheduler.pause();
  assert.equal(scheduler.schedule(), undefined);
  meet(barrier);
  scheduler.resume();
}

/** Sends each event on to the queue that its count of hops picks. */
export function chaos(odp, { barrier, rounds }) {
  const queues = odp.queue.all();
  meet(barrier);
  for (let round = 0; round < rounds; round++) {
    const event = odp.scheduler.schedule(5e6);
    if (event === undefined) continue;
    const hops = numberOf(odp, event);
    assert.ok(queues[hops % queues.length].enqueue(setNumber(odp, event, hops + 1)));
  }
  leaveLoop(odp, barrier);
  return drainScheduler(odp).length;
}

export function privateGroup(odp, { barrier, count }) {
  const { scheduler, worker } = odp;
  const group = scheduler.lookupGroup(`group-${worker.index}`);
  group.join();
  meet(barrier);
  for (let i = 0; i < count; i++) {
    odp.event.free(scheduler.schedule(10e9));
    assert.equal(scheduler.source, odp.queue.lookup(`queue-${worker.index}`));
    assert.equal(scheduler.source.params.group, group);
  }
  const more = drainScheduler(odp);
  group.leave();
  return more;
}

/** The first thread holds the first context for a while. The second waits behind it, and says what it saw then. */
export function orderWait(odp, { shared }) {
  const { scheduler, worker } = odp;
  const [active, waiting] = [0, 1];
  if (worker.index > 1) return undefined;
  if (worker.index === 1) until(odp, () => Atomics.load(shared, active) === 1);
  odp.event.free(scheduler.schedule(10e9));
  if (worker.index === 1) {
    const before = Atomics.load(shared, active);
    Atomics.store(shared, waiting, 1);
    scheduler.orderWait();
    return { before, after: Atomics.load(shared, active) };
  }
  Atomics.store(shared, active, 1);
  until(odp, () => Atomics.load(shared, waiting) === 1);
  odp.clock.sleep(30e6);
  Atomics.store(shared, active, 0);
  return undefined;
}

/** Rotates a scheduled queue and, under its context, a plain one. */
export function schedAndPlain(odp, { barrier, rounds }) {
  const { scheduler } = odp;
  const [scheduled, plain] = ['scheduled', 'plain'].map((name) => odp.queue.lookup(name));
  const isOrdered = scheduled.params.sync === 'ordered';
  meet(barrier);
  for (let round = 0; round < rounds; round++) {
    const event = scheduler.schedule(10e6);
    if (event === undefined) continue;
    if (isOrdered) scheduler.orderLock();
    const other = plain.dequeue();
    assert.equal(numberOf(odp, other), numberOf(odp, event));
    for (let i = round % 16; i > 0; i--) odp.clock.now();
    assert.ok(plain.enqueue(other));
    if (isOrdered) scheduler.orderUnlock();
    assert.ok(scheduled.enqueue(event));
  }
  leaveLoop(odp, barrier);
}

/** The threads enqueue `events` in turns: one each time, or bursts of 1 to 10. */
export function enqueueInTurns(odp, { shared, events, multi }) {
  const { index, count } = odp.worker;
  const [turn, sent] = [0, 1];
  const queue = odp.queue.lookup('fifo');
  const burst = odp.event.burst(10);
  for (let isDone = false; !isDone; Atomics.add(shared, turn, 1)) {
    until(odp, () => Atomics.load(shared, turn) % count === index);
    const next = events.slice(shared[sent], shared[sent] + (multi ? 1 + (shared[turn] % 10) : 1));
    isDone = next.length === 0;
    next.forEach((event, i) => burst.set(i, event));
    if (multi) assert.equal(queue.enqueueBurst(burst, next.length), next.length);
    else if (!isDone) assert.ok(queue.enqueue(next[0]));
    shared[sent] += next.length;
    assert.equal(queue.length, shared[sent]);
  }
}

export function atomicity(odp, { barrier, shared, rounds }) {
  const queue = odp.queue.lookup('atomic');
  meet(barrier);
  for (let round = 0; round < rounds; round++) {
    const event = odp.scheduler.schedule(30e9);
    assert.equal(odp.scheduler.source, queue);
    assert.equal(Atomics.compareExchange(shared, 0, 0, 1), 0);
    odp.clock.sleep(100_000);
    assert.equal(Atomics.compareExchange(shared, 0, 1, 0), 1);
    assert.ok(queue.enqueue(event));
  }
  leaveLoop(odp, barrier);
  return drainScheduler(odp).length;
}
