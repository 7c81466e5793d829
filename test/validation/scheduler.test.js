import test from 'ava';
import { bufferInstance, drainQueue, drainScheduler, fill, numbered, numberOf, range } from '../support/events.js';

const SYNCS = ['parallel', 'atomic', 'ordered'];
const MAGIC = 0xdeadbeef;
const scheduled = (odp, params, name = 'queue') => odp.queue.create(name, { type: 'sched', ...params });

/** Schedules one event, checks where it came from, frees it and returns its number. */
function next(t, odp, queue, waitNs = Infinity) {
  const event = odp.scheduler.schedule(waitNs);
  if (odp.scheduler.source !== queue) t.fail(`the event came from ${odp.scheduler.source?.name}`);
  const number = numberOf(odp, event);
  odp.event.free(event);
  return number;
}

const nextFew = (t, odp, queue, count, waitNs) => range(count).map(() => next(t, odp, queue, waitNs));

test('scheduler_test_init', (t) => {
  const { scheduler } = bufferInstance(t).odp;
  const { maxGroups, maxGroupPriorities, minPriority, maxPriority, maxQueues } = scheduler.capabilities;
  scheduler.configure();
  t.like(scheduler.limits, { maxGroups, maxGroupPriorities, minPriority, maxPriority, maxQueues, maxFlowId: 0 });
  for (const name of ['all', 'worker', 'control'])
    t.deepEqual(scheduler.group(name).priorities, range(maxPriority + 1));
  t.throws(() => scheduler.configure(), { code: 'BAD_STATE' });
});

test('scheduler_test_capa', (t) => {
  const { odp } = bufferInstance(t);
  const { maxGroups, maxGroupPriorities, minPriority, maxPriority, maxQueues } = odp.scheduler.capabilities;
  t.true(maxGroups > 0 && maxGroupPriorities >= Math.max(maxGroups, maxPriority + 1));
  t.true(minPriority >= 0 && maxPriority >= minPriority);
  t.true(maxQueues > 0 && maxQueues <= odp.queue.capabilities.maxQueues);
});

test('scheduler_test_wait_time', (t) => {
  const { odp } = bufferInstance(t);
  const queue = scheduled(odp);
  t.deepEqual([odp.scheduler.schedule(), odp.clock.now()], [undefined, 0]);
  for (const round of range(5, 1))
    t.deepEqual([odp.scheduler.schedule(100e6), odp.clock.now()], [undefined, round * 100e6]);
  queue.destroy();
});

test('scheduler_test_num_prio', (t) => {
  const { scheduler } = bufferInstance(t).odp;
  const { minPriority, defaultPriority, maxPriority } = scheduler.limits;
  t.true(minPriority <= defaultPriority && defaultPriority <= maxPriority);
  t.is(scheduler.group('all').priorities.length, maxPriority - minPriority + 1);
});

test('scheduler_test_queue_destroy', (t) => {
  const { odp } = bufferInstance(t, { num: 1 });
  for (const sync of SYNCS) {
    const queue = scheduled(odp, { sync });
    t.true(queue.enqueue(numbered(odp, MAGIC)));
    t.throws(() => queue.destroy(), { code: 'IN_USE' });
    t.is(next(t, odp, queue), MAGIC);
    odp.scheduler.release();
    t.deepEqual(drainScheduler(odp), []);
    queue.destroy();
  }
});

test('scheduler_test_wait', (t) => {
  const { odp } = bufferInstance(t, { num: 50 });
  const queue = scheduled(odp);
  const burst = odp.event.burst(1);
  for (const waitNs of [Infinity, 0]) {
    t.is(fill(odp, queue, 50), 50);
    t.deepEqual(nextFew(t, odp, queue, 50, waitNs), range(50));
    t.is(fill(odp, queue, 50), 50);
    for (const number of range(50)) {
      t.is(odp.scheduler.scheduleBurst(burst, 1, waitNs), 1);
      t.true(odp.scheduler.source === queue && numberOf(odp, burst.get(0)) === number);
      odp.event.freeBurst(burst, 1);
    }
  }
  queue.destroy();
});

test('scheduler_test_queue_size', (t) => {
  const { odp } = bufferInstance(t, { num: 50 });
  for (const sync of SYNCS) {
    t.is(odp.scheduler.schedule(), undefined);
    const queue = scheduled(odp, { sync, size: 50 });
    t.is(fill(odp, queue, 50), 50);
    t.deepEqual(nextFew(t, odp, queue, 50, 0), range(50));
    t.deepEqual(drainScheduler(odp), []);
    queue.destroy();
  }
});

test('scheduler_test_queue_priority', (t) => {
  const { odp } = bufferInstance(t);
  const { priorities } = odp.scheduler.group('all');
  for (const sync of [...SYNCS, undefined]) {
    odp.scheduler.pause();
    const queues = priorities.map((priority) => scheduled(odp, { priority, sync: sync ?? SYNCS[priority % 3] }));
    for (const queue of queues) fill(odp, queue, 4);
    odp.scheduler.resume();
    for (const queue of queues.toReversed()) t.deepEqual(nextFew(t, odp, queue, 4), range(4));
    t.deepEqual(drainScheduler(odp), []);
    for (const queue of queues) queue.destroy();
  }
});

test('scheduler_test_full_queues', (t) => {
  const size = 32;
  const { odp, pool } = bufferInstance(t, { num: 2048 * size, checks: false });
  const { scheduler } = odp;
  const total = scheduler.limits.maxQueues * size;
  const burst = odp.buffer.burst(size);
  for (const sync of SYNCS) {
    const queues = range(scheduler.limits.maxQueues).map(() => scheduled(odp, { sync, size }));
    t.true(queues.every((queue) => queue.enqueueBurst(burst, odp.buffer.allocBurst(pool, burst, size)) === size));
    const recycle = (event) => scheduler.source.enqueue(event);
    t.true(range(total).every(() => recycle(scheduler.schedule(1e6))));
    let left = total;
    for (let event; (event = scheduler.schedule()) !== undefined; left--) odp.event.free(event);
    t.is(left, 0);
    for (const queue of queues) queue.destroy();
  }
});

for (const sync of SYNCS) {
  test(`scheduler_test_max_queues_${sync[0]}`, (t) => {
    const { odp } = bufferInstance(t, { num: 1 });
    const queues = range(odp.scheduler.capabilities.maxQueues).map(() => scheduled(odp, { sync }));
    const at = (hops) => queues[hops % queues.length];
    const hop = (event, hops) => odp.scheduler.source === at(hops) && at(hops + 1).enqueue(event);
    at(0).enqueue(numbered(odp, MAGIC));
    t.true(range(4 * queues.length).every((hops) => hop(odp.scheduler.schedule(), hops)));
    t.deepEqual(drainScheduler(odp), [MAGIC]);
    for (const queue of queues) queue.destroy();
  });
}

test('scheduler_test_order_ignore', (t) => {
  const { odp } = bufferInstance(t, { num: 50 });
  const [ordered, plain] = [scheduled(odp, { sync: 'ordered' }), odp.queue.create('plain', { order: 'ignore' })];
  t.is(fill(odp, ordered, 50), 50);
  t.true(range(50).every(() => plain.enqueue(odp.scheduler.schedule()) && odp.scheduler.source === ordered));
  t.deepEqual(drainQueue(odp, plain), range(50));
  t.deepEqual(drainScheduler(odp), []);
  ordered.destroy();
  plain.destroy();
});

test('scheduler_test_group_info_predef', (t) => {
  const { scheduler, threadId } = bufferInstance(t).odp;
  for (const [name, threads] of Object.entries({ all: [threadId], control: [threadId], worker: [] })) {
    t.is(scheduler.group(name).name, name);
    t.deepEqual(scheduler.group(name).threads, threads);
  }
});

const NO_PREDEFINED = { groups: { all: false, worker: false, control: false } };

function useGroup(t, config, params) {
  const { odp } = bufferInstance(t, { num: 2 });
  odp.scheduler.configure(config);
  const group = odp.scheduler.createGroup('group', { threads: [odp.threadId], ...params });
  t.not(group.toU64(), 0n);
  const queue = scheduled(odp, { sync: 'atomic', group });
  queue.enqueue(numbered(odp, MAGIC));
  t.is(next(t, odp, queue, 100e6), MAGIC);
  t.throws(() => group.destroy(), { code: 'IN_USE' });
  queue.destroy();
  group.destroy();
  t.is(odp.scheduler.schedule(100e6), undefined);
}

function mostGroups(t, config, predefined) {
  const { odp } = bufferInstance(t);
  const { scheduler } = odp;
  scheduler.configure(config);
  const create = () => scheduler.createGroup('same', { threads: [odp.threadId] });
  const groups = range(scheduler.capabilities.maxGroups - predefined).map(create);
  const queues = groups.map((group) => scheduled(odp, { sync: 'atomic', group }));
  t.throws(create, { code: 'EXHAUSTED' });
  for (const each of [...queues, ...groups]) each.destroy();
  t.is(scheduler.lookupGroup('same'), undefined);
}

test('scheduler_test_create_group', useGroup, {}, {});
test('scheduler_test_create_group_2', useGroup, {}, { priorities: [1, 3] });
test('scheduler_test_create_group without predefined groups', useGroup, NO_PREDEFINED, {});
test('scheduler_test_create_max_groups', mostGroups, {}, 3);
test('scheduler_test_create_max_groups without predefined groups', mostGroups, NO_PREDEFINED, 0);

test('scheduler_test_group_param_init', (t) => {
  const { scheduler } = bufferInstance(t).odp;
  const { threads, priorities } = scheduler.createGroup('group');
  t.deepEqual([threads, priorities], [[], range(scheduler.limits.maxPriority + 1)]);
});

test('scheduler_test_group_long_name', (t) => {
  const { scheduler, threadId } = bufferInstance(t).odp;
  const group = scheduler.createGroup('a'.repeat(255), { threads: [threadId] });
  t.is(scheduler.lookupGroup('a'.repeat(255)), group);
  group.destroy();
});

test('scheduler_test_groups', (t) => {
  const { odp } = bufferInstance(t, { num: 2 });
  const { scheduler, threadId } = odp;
  t.is(scheduler.lookupGroup('first'), undefined);
  const first = scheduler.createGroup('first');
  t.is(scheduler.lookupGroup('first'), first);
  t.deepEqual([first.name, first.threads], ['first', []]);
  first.join([threadId]);
  t.deepEqual(first.threads, [threadId]);
  first.leave([threadId]);
  t.deepEqual(first.threads, []);

  const nameless = scheduler.createGroup('');
  t.is(scheduler.lookupGroup('second'), undefined);
  const second = scheduler.createGroup('second', { threads: [threadId] });
  t.is(scheduler.lookupGroup('second'), second);
  nameless.destroy();
  t.throws(() => nameless.join(), { code: 'BAD_STATE' });
  t.throws(() => nameless.leave(), { code: 'BAD_STATE' });
  t.deepEqual(second.threads, [threadId]);
  second.leave();
  t.deepEqual(second.threads, []);

  for (const sync of SYNCS) {
    const queues = [first, second].map((group) => scheduled(odp, { sync, group }, group.name));
    queues.forEach((queue, i) => queue.enqueue(numbered(odp, i)));
    t.is(scheduler.schedule(), undefined);
    [first, second].forEach((group, i) => {
      t.is(queues[i].params.group, group);
      group.join();
      t.is(next(t, odp, queues[i]), i);
      t.is(scheduler.schedule(), undefined);
      group.leave();
    });
    for (const queue of queues) queue.destroy();
    t.is(odp.queue.lookup('first') ?? odp.queue.lookup('second'), undefined);
  }
  first.destroy();
  second.destroy();
});

test('scheduler_test_pause_resume', (t) => {
  const { odp } = bufferInstance(t);
  const queue = scheduled(odp);
  fill(odp, queue, 1000);
  t.deepEqual(nextFew(t, odp, queue, 10), range(10));
  odp.scheduler.pause();
  t.deepEqual(drainScheduler(odp), []);
  odp.scheduler.resume();
  t.deepEqual(nextFew(t, odp, queue, 990), range(990, 10));
  t.deepEqual(drainScheduler(odp), []);
  queue.destroy();
});

test('scheduler_test_pause_enqueue', (t) => {
  const { odp } = bufferInstance(t);
  const { scheduler } = odp;
  const queue = scheduled(odp);
  fill(odp, queue, 1000);
  for (const enqueueFirst of [true, false]) {
    const events = range(10).map(() => scheduler.schedule(Infinity));
    t.is(scheduler.source, queue);
    scheduler.pause();
    if (!enqueueFirst) t.is(scheduler.schedule(), undefined);
    t.true(events.every((event) => queue.enqueue(event)));
    t.is(scheduler.schedule(), undefined);
    scheduler.resume();
  }
  t.deepEqual(drainScheduler(odp), [...range(980, 20), ...range(20)]);
  queue.destroy();
});

test('scheduler_test_ordered_lock', (t) => {
  const { odp } = bufferInstance(t);
  const { scheduler } = odp;
  const params = { type: 'sched', sync: 'ordered', lockCount: scheduler.capabilities.maxOrderedLocks };
  const queue = scheduled(odp, params);
  t.like(queue.params, params);
  fill(odp, queue, 100);
  for (const number of range(100)) {
    t.is(next(t, odp, queue), number);
    for (const lock of number < 50 ? [0] : [0, 1]) {
      scheduler.orderLock(lock);
      scheduler.orderUnlock(lock);
    }
  }
  t.deepEqual(drainScheduler(odp), []);
  queue.destroy();
});

test('scheduler_test_order_wait_1_thread', (t) => {
  const { odp } = bufferInstance(t);
  const queue = scheduled(odp, { sync: 'ordered' });
  t.like(queue.params, { type: 'sched', sync: 'ordered' });
  fill(odp, queue, 1);
  next(t, odp, queue);
  odp.scheduler.orderWait();
  t.is(odp.scheduler.schedule(), undefined);
  queue.destroy();
});

test('scheduler_test_flow_aware', (t) => {
  const { odp } = bufferInstance(t, { num: 160 });
  odp.scheduler.configure({ maxFlowId: 15 });
  for (const sync of SYNCS) {
    const queue = scheduled(odp, { sync, size: 160 });
    for (const number of range(160)) {
      const event = numbered(odp, number);
      odp.event.setFlowId(event, 16);
      if (number === 0) t.throws(() => queue.enqueue(event), { message: /flow id/ });
      odp.event.setFlowId(event, number % 16);
      t.true(odp.event.flowId(event) === number % 16 && queue.enqueue(event));
    }
    for (const number of range(160)) {
      const event = odp.scheduler.schedule();
      t.true(odp.scheduler.source === queue && odp.event.flowId(event) === number % 16);
      odp.event.free(event);
    }
    queue.destroy();
  }
});

test('scheduler_test_print', (t) => {
  const { odp } = bufferInstance(t);
  for (const sync of SYNCS) scheduled(odp, { sync });
  t.regex(odp.scheduler.print(), /priorities +0 to 7.*all: 3 queues, 0 events, threads 0/s);
});

function constrained(t) {
  const { odp } = bufferInstance(t);
  odp.scheduler.configure({
    maxGroups: 4,
    minPriority: 1,
    maxPriority: 2,
    groups: { all: [2], worker: [2], control: [2] },
  });
  return odp;
}

test('schedule_config_limits_max_groups', (t) => {
  const { scheduler } = constrained(t);
  const group = scheduler.createGroup('');
  t.throws(() => scheduler.createGroup(''), { code: 'EXHAUSTED' });
  group.destroy();
  t.notThrows(() => scheduler.createGroup(''));
});

test('schedule_config_limits_max_prios', (t) => {
  const odp = constrained(t);
  t.like(odp.scheduler.limits, { minPriority: 1, maxPriority: 2, defaultPriority: 1 });
  for (const name of ['all', 'worker', 'control']) t.deepEqual(odp.scheduler.group(name).priorities, [2]);
  t.throws(() => scheduled(odp, { priority: 1 }), { code: 'BAD_ARGUMENT' });
});

test('schedule_group_param_limits_group_prios', (t) => {
  const { scheduler } = constrained(t);
  t.throws(() => scheduler.createGroup('', { priorities: [3] }), { code: 'BAD_ARGUMENT' });
  const group = scheduler.createGroup('', { priorities: [2] });
  t.deepEqual(group.priorities, [2]);
  group.destroy();
});
