import test from 'ava';
import { createOdp, startThreads } from 'odp-emu';

const THREAD_WORK = new URL('../support/timer-threads.js', import.meta.url);
const MS = 1e6;
const USER_VALUE = 0xdead;
const USUAL = { numTimers: 100, resNs: 2 * MS, minTmoNs: 10 * MS, maxTmoNs: 3600e9 };
const QUEUE_TYPES = ['plain', 'sched'];

/** An instance with a queue of `type`, and `next(waitNs)`, which waits for that queue's next event. */
function setUp(t, type = 'plain', options = {}) {
  const odp = createOdp({ clock: 'virtual', ...options });
  t.teardown(() => odp.close());
  const queue = odp.queue.create('timeouts', type === 'sched' ? { type, sync: 'atomic' } : {});
  const next = (waitNs = 0) => {
    if (type === 'sched') {
      const event = odp.scheduler.schedule(waitNs);
      if (event !== undefined && odp.scheduler.source !== queue) t.fail('an event came from another queue');
      return event;
    }
    for (const end = odp.clock.now() + waitNs; ; odp.clock.sleep(waitNs / 1000)) {
      const event = queue.dequeue();
      if (event !== undefined || odp.clock.now() >= end) return event;
    }
  };
  const started = (params, name = 'timers') => {
    const pool = odp.timer.createPool(name, params);
    pool.start();
    return pool;
  };
  const timeouts = (num, more) => odp.pool.create('timeouts', { type: 'timeout', num, ...more });
  return { odp, timers: odp.timer, limits: odp.timer.capabilities, queue, next, started, timeouts };
}

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const refused = (t, action) => t.throws(action, { code: 'BAD_ARGUMENT' });

test('timer_test_pool_param_init: the defaults', (t) => {
  const { timers, limits } = setUp(t);
  t.deepEqual(timers.createPool('', { numTimers: 1 }).params, {
    ...{ type: 'single', numTimers: 1, resNs: 1, expMode: 'after', priority: 0, private: false },
    ...{ minTmoNs: 1, maxTmoNs: limits.maxTmoNs },
  });
  const { params } = timers.createPool('', { type: 'base-mul', numTimers: 1, baseFreqHz: 10 });
  t.like(params, { maxMultiplier: 1, maxPending: 1024, userAreaSize: 0 });
  refused(t, () => timers.createPool('', { type: 'base-mul', numTimers: 1 }));
});

test('timer_test_periodic_param_init: the defaults', (t) => {
  const { odp, timers, queue, next, started } = setUp(t, 'sched');
  const pool = started({ type: 'base-mul', numTimers: 1, baseFreqHz: 10, maxMultiplier: 4, userAreaSize: 1 });
  timers.startPeriodic(timers.allocPeriodic(pool, queue));
  const timeout = next(Infinity);
  t.deepEqual([odp.clock.now(), odp.timeout.userValue(timeout), odp.timeout.userArea(timeout)[0]], [100 * MS, 0, 0]);
  refused(t, () => timers.allocPeriodic(started({ type: 'freq', numTimers: 1, freqsHz: [10] }), queue));
});

test('timer_test_timeout_pool_alloc: timeouts have their type and no pool', (t) => {
  const { odp, timeouts } = setUp(t);
  const pool = timeouts(3);
  t.regex(pool.print(), /type +timeout\n/);
  for (const timeout of times(3, () => odp.timeout.alloc(pool))) {
    t.deepEqual([odp.event.type(timeout), odp.event.pool(timeout)], ['timeout', undefined]);
    odp.timeout.free(timeout);
  }
  pool.destroy();
});

test('timer_test_timeout_pool_alloc_multi: bursts of falling size empty the pool', (t) => {
  const { odp, timeouts } = setUp(t);
  const pool = timeouts(1000);
  const bursts = [500, 250, 125, 62, 31, 16, 8, 4, 2, 1, 1].map((size) => odp.timeout.burst(size));
  t.true(bursts.every((burst) => odp.timeout.allocBurst(pool, burst, burst.capacity) === burst.capacity));
  t.is(pool.stats().inUse, 1000);
  bursts.forEach((burst) => odp.timeout.freeBurst(burst, burst.capacity));
  pool.destroy();
});

test('timer_test_timeout_from_event: timeouts come back from a queue as they were', (t) => {
  const { odp, queue, timeouts } = setUp(t);
  const pool = timeouts(10);
  const sent = times(10, () => odp.timeout.alloc(pool));
  const burst = odp.event.burst(9);
  sent.forEach((timeout) => queue.enqueue(timeout));
  const received = [queue.dequeue(), ...times(queue.dequeueBurst(burst, 9), (i) => burst.get(i))];
  t.deepEqual(received, sent);
  t.true(received.every((event) => odp.event.is(event, 'timeout')));
  received.forEach((timeout) => odp.timeout.free(timeout));
});

test('timer_test_timeout_pool_free: a pool of one gives its timeout again', (t) => {
  const { odp, timeouts } = setUp(t);
  const pool = timeouts(1);
  for (let round = 0; round < 2; round++) {
    const timeout = odp.timeout.alloc(pool);
    t.is(odp.timeout.alloc(pool), undefined);
    odp.timeout.free(timeout);
  }
});

test('timer_test_timeout_user_area: each timeout has its own area, and no flag', (t) => {
  const { odp, timeouts } = setUp(t);
  const pool = timeouts(10, { userAreaSize: 1024 });
  const all = times(10, () => odp.timeout.alloc(pool));
  all.forEach((timeout, i) => odp.timeout.userArea(timeout).fill(i));
  all.forEach((timeout, i) => {
    t.is(Buffer.compare(odp.event.userArea(timeout), Buffer.alloc(1024, i)), 0);
    odp.event.setUserFlag(timeout, true);
    t.is(odp.event.userFlag(timeout), undefined);
    odp.timeout.free(timeout);
  });
});

test('timer_test_capa: the finest resolution goes with the longest timeout, and neither can be passed', (t) => {
  const { timers, limits } = setUp(t);
  const create = (params) => timers.createPool('', { numTimers: 1, ...params }).params;
  for (const finest of [{ resNs: 1 }, { resHz: 1e9 }]) {
    t.like(create({ ...finest, maxTmoNs: limits.maxTmoNs }), { resNs: 1, minTmoNs: 1, maxTmoNs: limits.maxTmoNs });
  }
  t.true(create({ resNs: limits.maxResNs }).minTmoNs < limits.maxTmoNs);
  for (const beyond of [{ resNs: 0 }, { resHz: 1e9 + 1 }, { maxTmoNs: limits.maxTmoNs + 1 }, { resNs: 1, resHz: 1 }]) {
    refused(t, () => create(beyond));
  }
});

test('timer_pool_create_destroy: pools come and go in any order', (t) => {
  const { timers, queue, started } = setUp(t);
  const useAndDestroy = (pool, name) => {
    t.is(pool.name, name);
    timers.free(timers.alloc(pool, queue, USER_VALUE));
    pool.destroy();
    t.is(timers.lookupPool(name), undefined);
  };
  useAndDestroy(started(USUAL, 'a'), 'a');
  const [b, c] = [started(USUAL, 'b'), started(USUAL, 'c')];
  b.destroy();
  const d = started(USUAL, 'd');
  useAndDestroy(c, 'c');
  useAndDestroy(d, 'd');
  queue.destroy();
});

test('timer_pool_long_name', (t) => {
  const { timers } = setUp(t);
  const name = 'a'.repeat(31);
  timers.createPool(name, USUAL);
  t.is(timers.lookupPool(name).name, name);
});

test('timer_pool_create_max: every possible pool gives its one timer', (t) => {
  const { timers, limits, queue, started } = setUp(t, 'sched');
  const pools = times(limits.maxPools, () => started({ numTimers: 1, resNs: 1e8, minTmoNs: 5e8, maxTmoNs: 1e9 }));
  t.throws(() => started(USUAL), { code: 'EXHAUSTED' });
  const all = pools.map((pool) => timers.alloc(pool, queue));
  t.is(new Set(all).size, limits.maxPools);
  t.true(pools.every((pool) => timers.alloc(pool, queue) === undefined));
  all.forEach((timer) => timers.free(timer));
  pools.forEach((pool) => pool.destroy());
});

test('timer_pool_max_res: the longest timeout at the finest resolution', (t) => {
  const { odp, timers, limits, queue, started, timeouts } = setUp(t);
  const timeout = odp.timeout.alloc(timeouts(10));
  for (const finest of [{ resNs: 1 }, { resHz: 1e9 }]) {
    const timer = timers.alloc(started({ numTimers: 100, ...finest }), queue);
    t.is(timers.start(timer, timeout, limits.maxTmoNs), 'started');
    t.is(timers.cancel(timer), timeout);
    timers.free(timer);
  }
  odp.event.free(timeout);
});

test('timer_pool_mixed_params: pools of different resolutions run together', (t) => {
  const { odp, timers, queue, next, started, timeouts } = setUp(t, 'sched');
  const stock = timeouts(5);
  const all = [5, 4, 3, 2, 1].map((resNs) => {
    const timer = timers.alloc(started({ numTimers: 10 * resNs, resNs, maxTmoNs: 100 * resNs }), queue);
    t.is(timers.start(timer, odp.timeout.alloc(stock), resNs), 'started');
    return timer;
  });
  for (let now = 1; now <= 5; now++) {
    const timeout = next(500);
    t.deepEqual([odp.clock.now(), odp.timeout.timer(timeout)], [now, all.pop()]);
    timers.free(odp.timeout.timer(timeout));
    odp.event.free(timeout);
  }
});

/** Takes all 2,000 timers of a pool. */
function allocateAll(t, timers, pool, alloc) {
  const all = times(2000, alloc);
  t.is(new Set(all).size, 2000);
  t.is(alloc(), undefined);
  all.forEach((timer) => timers.free(timer));
  t.deepEqual(pool.stats(), { allocated: 0, mostAllocated: 2000, running: 0 });
  pool.destroy();
}

test('timer_alloc_max', (t) => {
  const { timers, queue, started } = setUp(t, 'sched');
  const pool = started({ ...USUAL, numTimers: 2000 });
  allocateAll(t, timers, pool, () => timers.alloc(pool, queue, USER_VALUE));
});

const singleShot = test.macro((t, type, { absolute, restart, cancel, rounds, tmoNs }) => {
  const { odp, timers, queue, next, started, timeouts } = setUp(t, type);
  const resNs = tmoNs / 10;
  const timer = timers.alloc(started({ numTimers: 1, resNs, minTmoNs: tmoNs / 4, maxTmoNs: tmoNs }), queue, USER_VALUE);
  const timeout = odp.timeout.alloc(timeouts(10));
  t.false(odp.timeout.isPeriodic(timeout));
  for (let round = 0; round < rounds; round++) {
    odp.clock.sleep(12345);
    const now = odp.clock.now();
    const first = restart ? tmoNs / 2 : tmoNs;
    t.is(absolute ? timers.startAt(timer, timeout, now + first) : timers.start(timer, timeout, first), 'started');
    if (restart) t.is(absolute ? timers.restartAt(timer, now + tmoNs) : timers.restart(timer, tmoNs), 'started');
    t.is(cancel ? timers.cancel(timer) : next(10 * tmoNs), timeout);
    const late = odp.clock.now() - now - tmoNs;
    t.true(cancel || (late >= 0 && late < 1.2 * resNs));
    const told = [odp.timeout.timer(timeout), odp.timeout.time(timeout), odp.timeout.userValue(timeout)];
    t.deepEqual([...told, odp.timeout.isPeriodic(timeout)], [timer, now + tmoNs, USER_VALUE, false]);
  }
  t.is(next(10 * tmoNs), undefined);
  odp.event.free(timeout);
  timers.free(timer);
});

for (const type of QUEUE_TYPES) {
  for (const [tick, absolute] of Object.entries({ rel: false, abs: true })) {
    const [waits, cancels] = [{ rounds: 2 }, { cancel: true, rounds: 5, tmoNs: 100 * MS }];
    test(`timer_${type}_${tick}_wait`, singleShot, type, { absolute, ...waits, tmoNs: 50 * MS });
    test(`timer_${type}_${tick}_cancel`, singleShot, type, { absolute, ...cancels });
    test(`timer_${type}_${tick}_restart_wait`, singleShot, type, { absolute, restart: true, ...waits, tmoNs: 60 * MS });
    test(`timer_${type}_${tick}_restart_cancel`, singleShot, type, { absolute, restart: true, ...cancels });
  }
  test(`timer_${type}_abs_wait_3sec`, singleShot, type, { absolute: true, rounds: 30, tmoNs: 110 * MS });
}

const deliversAnyEvent = test.macro((t, type, eventType, rounds) => {
  const { odp, timers, queue, next, started } = setUp(t, type);
  const pool = started({ ...USUAL, numTimers: 5 });
  const stock = odp.pool.create('events', { type: eventType, num: 5 });
  const all = times(5, () => timers.alloc(pool, queue, USER_VALUE));
  for (let round = 0; round < rounds; round++) {
    const events = times(5, () => odp[eventType].alloc(stock, 10));
    t.true(all.every((timer, i) => timers.start(timer, events[i], (i + 1) * 20 * MS) === 'started'));
    t.regex(pool.print(), /running +5$/);
    t.regex(timers.print(all[0]), /state +running\n/);
    for (const event of events) {
      t.is(next(1000 * MS), event);
      t.is(odp.event.type(event), eventType);
      t.regex(odp[eventType].print(event), new RegExp(`^${eventType} ${event}\n`));
      odp.event.free(event);
    }
    t.is(next(1000 * MS), undefined);
  }
  all.forEach((timer) => timers.free(timer));
});

for (const [short, eventType] of Object.entries({ tmo: 'timeout', buf: 'buffer', pkt: 'packet' })) {
  test(`timer_test_${short}_event_plain`, deliversAnyEvent, 'plain', eventType, 1);
  test(`timer_test_${short}_event_sched`, deliversAnyEvent, 'sched', eventType, 1);
  test(`timer_test_${short}_event_reuse`, deliversAnyEvent, 'sched', eventType, 2);
}

test('timer_test_cancel: the timeout comes back and knows its timer', (t) => {
  const { odp, timers, queue, next, started, timeouts } = setUp(t);
  const timer = timers.alloc(started({ ...USUAL, numTimers: 1 }, ''), queue, USER_VALUE);
  const timeout = odp.timeout.alloc(timeouts(1));
  t.is(timers.start(timer, timeout, USUAL.maxTmoNs / 2), 'started');
  t.is(timers.cancel(timer), timeout);
  t.deepEqual([odp.timeout.timer(timeout), odp.timeout.userValue(timeout)], [timer, USER_VALUE]);
  t.is(next(USUAL.maxTmoNs), undefined);
  odp.timeout.free(timeout);
  timers.free(timer);
});

/** The finest resolution allows the longest timeout too, so the other extreme here is the coarsest. */
const atLimit = test.macro((t, type, isFinest, limit) => {
  const { odp, timers, limits, queue, next, started, timeouts } = setUp(t, type);
  const pool = started({ numTimers: 5, resNs: isFinest ? 1 : limits.maxResNs, maxTmoNs: limits.maxTmoNs });
  const stock = timeouts(5);
  const tmoNs = pool.params[limit];
  const isShortest = limit === 'minTmoNs';
  for (const timer of times(5, () => timers.alloc(pool, queue))) {
    const timeout = odp.timeout.alloc(stock);
    t.is(timers.start(timer, timeout, tmoNs + (isShortest ? -1 : 1)), isShortest ? 'too-near' : 'too-far');
    t.is(timers.start(timer, timeout, tmoNs), 'started');
    t.is(isShortest ? next(10 * tmoNs) : timers.cancel(timer), timeout);
    t.is(next(), undefined);
    odp.event.free(timeout);
    timers.free(timer);
  }
});

const expiresInOrder = test.macro((t, type, params) => {
  const { odp, timers, queue, next, started, timeouts } = setUp(t, type);
  const pool = started({ ...USUAL, ...params });
  const stock = timeouts(10);
  // A quarter of a step past the resolution's grid, where the two modes of expiry part ways.
  const targets = times(10, (i) => (i + 1) * 40 * MS + 0.5 * MS);
  const all = targets.map((_, i) => timers.alloc(pool, queue, i));
  for (const i of [3, 9, 0, 5, 1, 8, 2, 7, 4, 6]) {
    t.is(timers.startAt(all[i], odp.timeout.alloc(stock), targets[i]), 'started');
  }
  targets.forEach((target, i) => {
    const timeout = next(100 * MS);
    const told = [odp.timeout.timer(timeout), odp.timeout.time(timeout), odp.timeout.userValue(timeout)];
    t.deepEqual(told, [all[i], target, i]);
    const late = odp.clock.now() - target - (params.expMode === 'relaxed' ? -0.5 * MS : 1.5 * MS);
    t.true(late >= 0 && late <= 0.1 * MS);
    odp.timeout.free(timeout);
    timers.free(all[i]);
  });
  t.is(next(100 * MS), undefined);
});

const onManyThreads = test.macro(async (t, type) => {
  const { odp, started, timeouts } = setUp(t, 'plain', { clock: 'real' });
  const params = { numTimers: 4000, resNs: 0.1 * MS, minTmoNs: 0.5 * MS, maxTmoNs: 3600e9 };
  const [pool, stock] = [started(params), timeouts(4000)];
  t.like(pool, { name: 'timers', params });
  const threads = startThreads(odp, 2);
  await threads.run(THREAD_WORK, 'allocate', { type, count: 1744, rangeNs: 200 * MS });
  for (const { faults, counts } of await threads.run(THREAD_WORK, 'run', 1400)) {
    t.deepEqual(faults, []);
    t.true(counts.received > 0 && counts.cancelled > 0);
  }
  await threads.close();
  t.deepEqual(pool.stats(), { allocated: 0, mostAllocated: 2 * 1744, running: 0 });
  pool.destroy();
  stock.destroy();
});

for (const type of QUEUE_TYPES) {
  test(`timer_test_max_res_min_tmo_${type}`, atLimit, type, true, 'minTmoNs');
  test(`timer_test_max_res_max_tmo_${type}`, atLimit, type, true, 'maxTmoNs');
  test(`timer_test_max_tmo_min_tmo_${type}`, atLimit, type, false, 'minTmoNs');
  test(`timer_test_max_tmo_max_tmo_${type}`, atLimit, type, false, 'maxTmoNs');
  test(`timer_test_${type}_queue`, expiresInOrder, type, {});
  test(`timer_test_${type}_queue_priv`, expiresInOrder, type, { private: true });
  test(`timer_test_${type}_queue_exp_relax`, expiresInOrder, type, { expMode: 'relaxed' });
  test(`timer_test_${type}_all`, onManyThreads, type);
}
test('timer_test_sched_queue_max_prio', expiresInOrder, 'sched', { priority: 7 });

/** For each kind of periodic pool, its parameters and a timer's, for a frequency. */
const PERIODIC = {
  base_mul: (hz) => [{ type: 'base-mul', baseFreqHz: hz }, { multiplier: 1 }],
  freq: (hz) => [{ type: 'freq', freqsHz: [hz] }, { freqHz: hz }],
};

/** Cancels a periodic timer and acknowledges what is left, of which only the last may say that it is. */
function windDown(t, { odp, timers, next }, timer) {
  t.true(timers.cancelPeriodic(timer));
  for (let isLast = false; !isLast;) {
    const timeout = next(10 * MS);
    t.true(odp.timeout.isPeriodic(timeout));
    t.true(odp.timeout.userArea(timeout).every((byte) => byte === 0xaa));
    isLast = timers.ack(timeout);
  }
  t.is(next(10 * MS), undefined);
}

/** A timer at `hz` expires exactly on time, three times. */
function keepsFrequency(t, given, pool, params, hz) {
  const { odp, timers, queue, next } = given;
  const timer = timers.allocPeriodic(pool, queue, params);
  const start = odp.clock.now();
  timers.startPeriodic(timer);
  const arrivals = times(3, () => !timers.ack(next(Infinity)) && odp.clock.now() - start);
  t.deepEqual(
    arrivals,
    times(3, (i) => Math.round(((i + 1) * 1e9) / hz)),
  );
  windDown(t, given, timer);
  timers.free(timer);
}

test('timer_test_periodic_common_capa: the limits make sense, and hold', (t) => {
  const { timers, limits } = setUp(t);
  const { minFreqHz, maxFreqHz, maxPending, maxTimers } = limits;
  t.true(minFreqHz > 0 && minFreqHz <= maxFreqHz && maxPending > 0 && maxTimers > 0 && limits.maxPools > 0);
  for (const paramsAt of Object.values(PERIODIC)) {
    const create = (hz, more) => timers.createPool('', { numTimers: 1, ...paramsAt(hz)[0], ...more });
    create(minFreqHz, { maxPending: 1 });
    create(maxFreqHz, { maxPending });
    refused(t, () => create(minFreqHz * 0.99));
    refused(t, () => create(maxFreqHz + 1));
    refused(t, () => create(1, { maxPending: maxPending + 1 }));
    refused(t, () => create(1, { numTimers: maxTimers + 1 }));
  }
});

test('timer_test_periodic_capa_base_mul: any base in the range is kept exactly', (t) => {
  const given = setUp(t, 'sched', { checks: false });
  const { minFreqHz, maxFreqHz } = given.limits;
  for (const baseFreqHz of [minFreqHz, maxFreqHz, ...times(100, (i) => 1 + i * 9999)]) {
    const maxMultiplier = 2 * baseFreqHz <= maxFreqHz ? 2 : 1;
    const params = { type: 'base-mul', numTimers: 1, baseFreqHz, maxMultiplier, maxPending: 1 };
    const coarse = given.started({ ...params, resNs: Math.ceil(1e8 / baseFreqHz) });
    t.like(coarse.params, { baseFreqHz, maxMultiplier, resNs: Math.ceil(1e8 / baseFreqHz) });
    const pool = given.started(params);
    keepsFrequency(t, given, pool, { multiplier: maxMultiplier }, baseFreqHz * maxMultiplier);
    [coarse, pool].forEach((each) => each.destroy());
  }
});

test('timer_test_periodic_capa_freq: any list of frequencies in the range is kept exactly', (t) => {
  const given = setUp(t, 'sched', { checks: false });
  const { minFreqHz, maxFreqHz } = given.limits;
  const spread = times(100, (i) => [1, 2500, 3334, 10_000].map((hz) => hz + i * 10_000));
  for (const [i, freqsHz] of [[minFreqHz], [maxFreqHz], [minFreqHz, maxFreqHz], ...spread].entries()) {
    const params = { type: 'freq', numTimers: 1, freqsHz, maxPending: 1 };
    const resNs = Math.ceil(1e8 / freqsHz.at(-1));
    const [coarse, pool] = [given.started({ ...params, resNs }), given.started(params)];
    t.like(coarse.params, { freqsHz, resNs });
    keepsFrequency(t, given, pool, { freqHz: freqsHz[i % freqsHz.length] }, freqsHz[i % freqsHz.length]);
    [coarse, pool].forEach((each) => each.destroy());
  }
});

function periodicTimer(given, kind, more) {
  const [poolParams, params] = PERIODIC[kind](1000);
  const pool = given.started({ ...poolParams, numTimers: 1, resNs: 2, userAreaSize: 1, maxPending: 4, ...more });
  const alloc = () => {
    const own = { userValue: USER_VALUE, initUserArea: (area) => area.fill(0xaa) };
    return given.timers.allocPeriodic(pool, given.queue, { ...params, ...own });
  };
  return { pool, alloc, timer: alloc() };
}

const ticks = test.macro((t, kind, type, { firstNs, rounds = 1, priority = 0 }) => {
  const given = setUp(t, type, { checks: rounds > 1 });
  const { odp, timers, next } = given;
  const { pool, alloc, timer } = periodicTimer(given, kind, { priority });
  t.is(alloc(), undefined);
  for (let round = 0; round < rounds; round++) {
    const first = odp.clock.now() + (firstNs ?? MS);
    t.is(timers.startPeriodic(timer, firstNs && first), 'started');
    const seen = times(200, (i) => {
      const timeout = next(50 * MS);
      const isRight = odp.timeout.isPeriodic(timeout) && odp.timeout.userArea(timeout)[0] === 0xaa;
      const isOnTime = odp.timeout.time(timeout) === first + i * MS && odp.clock.now() === first + i * MS;
      return isRight && isOnTime && odp.timeout.userValue(timeout) === USER_VALUE && !timers.ack(timeout);
    });
    t.is(seen.indexOf(false), -1);
    windDown(t, given, timer);
  }
  timers.free(timer);
  pool.destroy();
});

const throttles = test.macro((t, kind, type) => {
  const given = setUp(t, type);
  const { odp, timers, next } = given;
  const { pool, timer } = periodicTimer(given, kind);
  t.is(timers.startPeriodic(timer), 'started');
  const pending = times(4, () => next(10 * MS));
  t.is(next(996 * MS), undefined);
  t.false(pending.some((timeout) => timers.ack(timeout)));
  const resumed = next();
  t.deepEqual([odp.timeout.time(resumed), odp.timeout.missed(resumed), timers.ack(resumed)], [1000 * MS, 995, false]);
  windDown(t, given, timer);
  timers.free(timer);
  pool.destroy();
});

for (const kind of Object.keys(PERIODIC)) {
  for (const type of QUEUE_TYPES) {
    test(`timer_test_periodic_${kind}_${type}`, ticks, kind, type, {});
    test(`timer_test_periodic_${kind}_${type}_first`, ticks, kind, type, { firstNs: MS / 2 });
    test(`timer_test_periodic_${kind}_${type}_flow_control`, throttles, kind, type);
  }
  test(`timer_test_periodic_${kind}_sched_max_prio`, ticks, kind, 'sched', { priority: 7 });
  test(`timer_test_periodic_${kind}_reuse`, ticks, kind, 'sched', { rounds: 2 });
}

test('timer_test_periodic_pool_create_max: every possible pool, with any limit on pending timeouts', (t) => {
  const { limits, started } = setUp(t);
  const params = { ...PERIODIC.base_mul(1000)[0], numTimers: 1 };
  const pools = times(limits.maxPools, (i) => started({ ...params, maxPending: limits.maxPending - i }));
  t.throws(() => started(params), { code: 'EXHAUSTED' });
  pools.forEach((pool) => pool.destroy());
});

test('timer_test_periodic_alloc_max', (t) => {
  const { timers, queue, started } = setUp(t, 'sched');
  const pool = started({ ...PERIODIC.base_mul(1000)[0], numTimers: 2000, maxPending: 1 });
  allocateAll(t, timers, pool, () => timers.allocPeriodic(pool, queue, { userValue: USER_VALUE }));
});
