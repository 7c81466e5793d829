import test from 'ava';
import { Barrier } from 'odp-emu';
import { bufferInstance, drainQueue, fill, numbered, numberOf, range } from '../support/events.js';
import { sharedWords, sum, threadedInstance } from '../support/events.js';

const THREADS = 3;
const EVENTS = 1024;
const threaded = threadedInstance(test, new URL('../support/queue-threads.js', import.meta.url), {
  count: THREADS,
  num: 4096,
});

test('queue_test_capa', (t) => {
  const { maxQueues, maxSize } = bufferInstance(t).odp.queue.capabilities;
  t.true(maxQueues > 0 && maxSize >= EVENTS);
});

test('queue_test_param_init', (t) => {
  const { odp } = bufferInstance(t);
  const priority = odp.scheduler.limits.defaultPriority;
  const defaults = {
    size: 4096,
    priority,
    sync: 'parallel',
    lockCount: 0,
    order: 'keep',
    lockFree: false,
    aggregators: [],
  };
  const plain = odp.queue.create('plain');
  t.deepEqual(plain.params, {
    ...defaults,
    type: 'plain',
    enqueueMode: 'multi',
    dequeueMode: 'multi',
    group: undefined,
  });
  t.is(plain.context, undefined);
  t.is(odp.queue.create('scheduled', { type: 'sched' }).params.group, odp.scheduler.group('all'));
});

test('queue_test_mode', (t) => {
  const { odp } = bufferInstance(t);
  const modes = ['multi', 'single', 'disabled'];
  const plain = modes.flatMap((enqueueMode) => modes.map((dequeueMode) => ({ enqueueMode, dequeueMode }))).slice(0, -1);
  for (const params of [...plain, ...modes.map((enqueueMode) => ({ type: 'sched', enqueueMode }))]) {
    const queue = odp.queue.create('queue', params);
    const event = numbered(odp, 0);
    t.like(queue.params, params);
    if (params.enqueueMode === 'disabled') t.throws(() => queue.enqueue(event), { code: 'BAD_STATE' });
    if (params.dequeueMode === 'disabled') t.throws(() => queue.dequeue(), { code: 'BAD_STATE' });
    odp.event.free(event);
    queue.destroy();
  }
});

test('queue_test_max_plain', (t) => {
  const { odp } = bufferInstance(t);
  const names = range(odp.queue.capabilities.maxQueues).map((i) => `queue-${i}`);
  const queues = names.map((name) => odp.queue.create(name));
  t.true(names.every((name, i) => odp.queue.lookup(name) === queues[i]));
  t.throws(() => odp.queue.create('one more'), { code: 'EXHAUSTED' });
  for (const queue of queues) queue.destroy();
  t.deepEqual(odp.queue.all(), []);
});

function fillAndEmpty(t, params, bursts) {
  const { odp } = bufferInstance(t, { checks: params.enqueueMode === 'single' });
  const queue = odp.queue.create('queue', { ...params, size: EVENTS });
  t.is(queue.length, 0);
  t.is(queue.dequeue(), undefined);
  for (const count of bursts) {
    const rising = range(count).map((i) => queue.enqueue(numbered(odp, i)) && queue.length);
    t.is(rising.join(), range(count, 1).join());
    const falling = range(count).map(() => {
      const event = queue.dequeue();
      const number = numberOf(odp, event);
      odp.event.free(event);
      return `${number} ${queue.length}`;
    });
    t.is(
      falling.join(),
      range(count)
        .map((i) => `${i} ${count - 1 - i}`)
        .join(),
    );
  }
  t.is(queue.dequeue(), undefined);
  queue.destroy();
}

async function pair(t, params) {
  const { odp, run } = threaded;
  const queues = [0, 1].map((side) => odp.queue.create(`side-${side}`, { ...params, size: 16 }));
  t.deepEqual(
    queues.map((queue) => queue.dequeue()),
    [undefined, undefined],
  );
  t.deepEqual(await run('pair', { burst: 8, rounds: 10000 }), [10000, 10000, 0]);
  t.is(queues.flatMap((queue) => drainQueue(odp, queue)).length, 16);
  for (const queue of queues) queue.destroy();
}

async function manyThreads(t, params) {
  const { odp, run } = threaded;
  const queue = odp.queue.create('common', { ...params, size: 2 * EVENTS });
  t.is(fill(odp, queue, EVENTS), EVENTS);
  t.true(sum(await run('recycle', { rounds: 20 * EVENTS })) > 0);
  t.deepEqual(
    drainQueue(odp, queue).sort((a, b) => a - b),
    range(EVENTS),
  );
  queue.destroy();
}

const SHARING = {
  '': {},
  _spmc: { enqueueMode: 'single' },
  _mpsc: { dequeueMode: 'single' },
  _spsc: { enqueueMode: 'single', dequeueMode: 'single' },
};

for (const [kind, lockFree] of Object.entries({ '': false, _lf: true })) {
  for (const [sharing, modes] of Object.entries(SHARING)) {
    test(`queue_test_burst${kind}${sharing}`, fillAndEmpty, { lockFree, ...modes }, [1, EVENTS / 4, EVENTS]);
    test.serial(`queue_test_pair${kind}${sharing}`, pair, { lockFree, ...modes });
  }
  test(`queue_test_len${kind}`, fillAndEmpty, { lockFree }, [EVENTS]);
  test.serial(`queue_test_mt_plain_${lockFree ? 'nonblock_lf' : 'block'}`, manyThreads, { lockFree });
}

test('queue_test_param', (t) => {
  const { odp, pool } = bufferInstance(t);
  const params = { type: 'sched', priority: odp.scheduler.limits.minPriority, sync: 'parallel' };
  const scheduled = odp.queue.create('queue', { ...params, group: odp.scheduler.group('worker') });
  t.not(scheduled.toU64(), 0n);
  t.is(odp.queue.lookup('queue'), scheduled);
  t.like(scheduled.params, params);
  t.is(scheduled.params.group, odp.scheduler.group('worker'));
  t.is(scheduled.context, undefined);
  scheduled.context = params;
  t.is(odp.queue.lookup('queue').context, params);
  scheduled.destroy();

  const nameless = odp.queue.create('');
  t.is(nameless.context, undefined);
  const plain = odp.queue.create('queue');
  t.is(odp.queue.lookup('queue'), plain);
  t.is(plain.type, 'plain');
  nameless.destroy();
  const event = numbered(odp, 0);
  t.true(plain.enqueue(event));
  t.is(plain.dequeue(), event);
  odp.event.free(event);

  const [sent, received] = [odp.buffer.burst(8), odp.buffer.burst(8)];
  odp.buffer.allocBurst(pool, sent, 8);
  t.is(plain.enqueueBurst(sent, 8), 8);
  t.is(plain.dequeueBurst(received, 8), 8);
  for (const i of range(8)) t.is(received.get(i), sent.get(i));
  odp.buffer.freeBurst(received, 8);
  plain.destroy();
});

test('queue_test_info', (t) => {
  const { odp } = bufferInstance(t);
  const common = { enqueueMode: 'multi', order: 'keep', lockFree: false };
  const lockCount = odp.scheduler.capabilities.maxOrderedLocks;
  const params = { type: 'sched', sync: 'ordered', priority: odp.scheduler.limits.defaultPriority, lockCount };
  const plain = odp.queue.create('plain one');
  const ordered = odp.queue.create('ordered one', { ...params, group: odp.scheduler.group('all') });
  [plain.context, ordered.context] = ['first', 'second'];
  t.like(plain, { name: 'plain one', type: 'plain', context: 'first' });
  t.like(plain.params, { ...common, type: 'plain', dequeueMode: 'multi' });
  t.like(ordered, { name: 'ordered one', type: 'sched', context: 'second' });
  t.like(ordered.params, { ...common, ...params, dequeueMode: 'disabled' });
  t.is(ordered.params.group, odp.scheduler.group('all'));
  const [first, second] = odp.queue.all().map((queue) => queue.print());
  t.regex(first, /plain one.*type +plain/s);
  t.regex(second, /ordered one.*sync +ordered.*group +all/s);
  plain.destroy();
  ordered.destroy();
});

for (const type of ['plain', 'sched']) {
  test(`queue_test_same_name_${type}`, (t) => {
    const { odp } = bufferInstance(t);
    const first = odp.queue.create('twin', { type });
    t.is(odp.queue.lookup('twin'), first);
    const second = odp.queue.create('twin', { type });
    t.true([first, second].includes(odp.queue.lookup('twin')));
    first.destroy();
    t.is(odp.queue.lookup('twin'), second);
    second.destroy();
  });

  test(`queue_test_long_name_${type}`, (t) => {
    const { odp } = bufferInstance(t);
    const queue = odp.queue.create('a'.repeat(255), { type });
    t.is(odp.queue.lookup('a'.repeat(255)), queue);
    queue.destroy();
  });

  test(`queue_test_aggr_capa_${type}`, (t) => {
    const { odp } = bufferInstance(t);
    const { maxQueues, aggregators } = odp.queue.capabilities;
    const { maxPerQueue, minSize, maxSize, maxTimeoutNs } = aggregators;
    t.true(maxPerQueue <= maxQueues && minSize >= 2 && maxSize >= minSize && maxTimeoutNs > 0);
    const pool = odp.pool.create('vectors', { type: 'event-vector', num: 1, maxSize });
    odp.queue.create('at the limits', { type, aggregators: [{ pool, maxSize, timeoutNs: maxTimeoutNs }] }).destroy();
  });

  test(`queue_test_aggr_cfg_none_${type}`, (t) => {
    const queue = bufferInstance(t).odp.queue.create('queue', { type, aggregators: [] });
    t.is(queue.aggregators[0], undefined);
    queue.destroy();
  });

  test(`queue_test_aggr_cfg_max_${type}`, (t) => {
    const { odp } = bufferInstance(t);
    const { maxPerQueue } = odp.queue.capabilities.aggregators;
    const pool = odp.pool.create('vectors', { type: 'event-vector', num: 1, maxSize: 2 });
    const config = { maxSize: 2, timeoutNs: 1, type: 'any' };
    const queue = odp.queue.create('queue', { type, aggregators: range(maxPerQueue).map(() => ({ pool, ...config })) });
    t.is(queue.aggregators.length, maxPerQueue);
    t.is(new Set([queue, ...queue.aggregators].map((each) => each.toU64())).size, maxPerQueue + 1);
    for (const aggregator of queue.aggregators) {
      t.like(aggregator, { type: 'aggregator', params: { type }, config });
      t.is(aggregator.config.pool, pool);
      t.regex(aggregator.print(), /type +aggregator/);
    }
    queue.destroy();
    pool.destroy();
  });

  test(`queue_test_aggr_${type}_queue`, (t) => {
    const { odp, pool: buffers } = bufferInstance(t);
    const pool = odp.pool.create('vectors', { type: 'event-vector', num: 64, maxSize: 2, userAreaSize: 64 });
    const config = { pool, maxSize: 2, type: 'buffer', timeoutNs: 1e6 };
    const queue = odp.queue.create('queue', { type, size: 66, aggregators: [config] });
    Object.assign(config, { pool: undefined, maxSize: 0 });
    const [aggregator] = queue.aggregators;
    t.like(aggregator, { type: 'aggregator', length: 0 });
    // An odd number, so that the last vector needs the timeout.
    for (const number of range(33)) {
      t.true(queue.enqueue(numbered(odp, number)) && aggregator.enqueue(numbered(odp, number)));
      t.is(aggregator.length, 1 - (number % 2));
    }
    odp.clock.sleep(1e6);

    const { vector } = odp;
    const [direct, gathered] = [[], []];
    const take = () => (type === 'plain' ? queue.dequeue() : odp.scheduler.schedule(1e6));
    for (let event; (event = take()) !== undefined; odp.event.free(event)) {
      if (type === 'sched') t.is(odp.scheduler.source, queue);
      const isVector = odp.event.type(event) === 'event-vector';
      t.is(odp.event.pool(event), isVector ? pool : buffers);
      if (!isVector) {
        direct.push(numberOf(odp, event));
        continue;
      }
      t.deepEqual([vector.userArea(event).length, vector.userFlag(event)], [64, false]);
      t.is(vector.size(event), gathered.length < 32 ? 2 : 1);
      gathered.push(...range(vector.size(event)).map((i) => numberOf(odp, vector.get(event, i))));
    }
    t.deepEqual([direct, gathered], [range(33), range(33)]);
    t.is(queue.length, 0);
    queue.destroy();
  });
}

// The barrier's suite is here too, to use the same threads.

test('barrier_single_thread', (t) => {
  const barrier = Barrier.create(1);
  t.notThrows(() => range(3).forEach(() => barrier.wait(0)));
});

test.serial('barrier_test_no_barrier_functional', async (t) => {
  const errors = await threaded.run('slowThread', { shared: sharedWords(3), useBarrier: false, rounds: 63 });
  t.deepEqual(errors, [21, 21, 21]);
});

test.serial('barrier_test_barrier_functional', async (t) => {
  t.deepEqual(await threaded.run('slowThread', { shared: sharedWords(3), useBarrier: true, rounds: 63 }), [0, 0, 0]);
});

test.serial('barrier_test_reuse', async (t) => {
  t.deepEqual(await threaded.run('reuse', { shared: sharedWords(2), rounds: 500 }), Array(THREADS).fill(500 * THREADS));
});
