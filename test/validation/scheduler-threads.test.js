import test from 'ava';
import { drainQueue, drainScheduler, fill, numbered, numberOf, range } from '../support/events.js';
import { sharedWords, sum, threadedInstance } from '../support/events.js';
import { consume, enqueueInTurns, ORDERED_LOCKS, Word } from '../support/scheduler-threads.js';

const THREADS = 3;
const SYNCS = { n: 'parallel', a: 'atomic', o: 'ordered' };
const threadCode = new URL('../support/scheduler-threads.js', import.meta.url);
const { odp, pool, run } = threadedInstance(test, threadCode, { count: THREADS, num: 32768 });
const scheduled = (name, params) => odp.queue.create(name, { type: 'sched', ...params });

// Destroying a queue throws if it still has an event or an open context.
test.afterEach((t) => {
  for (const queue of odp.queue.all()) queue.destroy();
  t.is(pool.stats().inUse, 0);
});

async function manyQueues(t, { sync, perPriority, priorities, threads, events = 100, print, ...options }) {
  const lockCount = sync === 'ordered' ? ORDERED_LOCKS : 0;
  const positions = range(perPriority * priorities);
  const total = positions.length * events;
  const outputs = sync === 'ordered' ? positions.map((i) => odp.queue.create(`out-${i}`)) : [];
  for (const i of positions)
    fill(odp, scheduled(`in-${i}`, { sync, lockCount, priority: i % priorities, size: events }), events);
  if (print) t.regex(odp.scheduler.print(), new RegExp(`all: ${positions.length} queues, ${total} events`));
  const shared = sharedWords(Word.queues + positions.length * ORDERED_LOCKS);
  shared[Word.left] = total;
  t.is(threads ? sum(await run('consume', { shared, ...options })) : consume(odp, { shared, ...options }), total);
  t.is(shared[Word.left], 0);
  for (const output of outputs) t.is(drainQueue(odp, output).join(), range(events).join());
}

const SHAPES = {
  '1q_1t': { perPriority: 1, priorities: 1 },
  mq_1t: { perPriority: 16, priorities: 1 },
  mq_1t_prio: { perPriority: 16, priorities: 8 },
  mq_mt_prio: { perPriority: 16, priorities: 8, threads: true },
};

for (const multi of [false, true]) {
  const prefix = multi ? 'scheduler_test_multi' : 'scheduler_test';
  for (const [name, shape] of Object.entries(SHAPES)) {
    for (const [letter, sync] of Object.entries(SYNCS))
      test.serial(`${prefix}_${name}_${letter}`, manyQueues, { ...shape, sync, multi });
  }
  const contested = { ...SHAPES['1q_1t'], threads: true, sync: 'atomic', events: 10000, exclusive: true, multi };
  test.serial(`${prefix}_1q_mt_a_excl`, manyQueues, contested);
}
test.serial('scheduler_test_mq_mt_prio_a_print', manyQueues, { ...SHAPES.mq_mt_prio, sync: 'atomic', print: true });

async function fifo(t, sync, multi, threads) {
  const queue = scheduled('fifo', { sync, size: 151 });
  t.is(queue.length, 0);
  const turns = { shared: sharedWords(2), events: range(151).map((number) => numbered(odp, number)), multi };
  if (threads) await run('enqueueInTurns', turns);
  else enqueueInTurns(odp, turns);
  const burst = odp.event.burst(3);
  const numbers = [];
  for (let count; (count = odp.scheduler.scheduleBurst(burst, multi ? 3 : 1)) > 0; odp.event.freeBurst(burst, count)) {
    numbers.push(...range(count).map((i) => numberOf(odp, burst.get(i))));
    t.true(odp.scheduler.source === queue && queue.length === 151 - numbers.length);
  }
  t.deepEqual(numbers, range(151));
}

async function chaos(t, syncs) {
  for (const i of range(6)) fill(odp, scheduled(`chaos-${i}`, { sync: syncs[i % syncs.length] }), 6);
  t.is(sum(await run('chaos', { rounds: 1000 })), 36);
}

for (const sync of Object.values(SYNCS)) {
  test.serial(`scheduler_test_${sync}`, chaos, [sync]);
  for (const kind of ['single', 'multi']) {
    test.serial(`scheduler_fifo_${sync}_${kind}`, fifo, sync, kind === 'multi', false);
    test.serial(`scheduler_fifo_mt_${sync}_${kind}`, fifo, sync, kind === 'multi', true);
  }
}
test.serial('scheduler_test_chaos', chaos, Object.values(SYNCS));

for (const sync of ['atomic', 'ordered']) {
  test.serial(`scheduler_test_${sync}_and_plain`, async (t) => {
    const plain = odp.queue.create('plain', { size: 50 });
    fill(odp, scheduled('scheduled', { sync, size: 50, lockCount: sync === 'ordered' ? 1 : 0 }), 50);
    fill(odp, plain, 50);
    await run('schedAndPlain', { rounds: 10000 });
    for (const numbers of [drainQueue(odp, plain), drainScheduler(odp)]) {
      t.deepEqual(
        numbers,
        range(50, numbers[0]).map((number) => number % 50),
      );
    }
  });
}

test.serial('scheduler_test_private_groups', async (t) => {
  const groups = range(THREADS).map((i) => odp.scheduler.createGroup(`group-${i}`));
  const queues = groups.map((group, i) => scheduled(`queue-${i}`, { group, size: 16 }));
  for (const queue of queues) fill(odp, queue, 16);
  t.deepEqual(await run('privateGroup', { count: 16 }), [[], [], []]);
  for (const each of [...queues, ...groups]) each.destroy();
});

test.serial('scheduler_test_order_wait_2_threads', async (t) => {
  fill(odp, scheduled('ordered', { sync: 'ordered' }), 2);
  t.deepEqual((await run('orderWait', { shared: sharedWords(2) }))[1], { before: 1, after: 0 });
});

test.serial('scheduler_test_atomicity', async (t) => {
  fill(odp, scheduled('atomic', { sync: 'atomic' }), 100);
  t.is(sum(await run('atomicity', { shared: sharedWords(1), rounds: 100 })), 100);
});
