import test from 'ava';
import { createOdp, startThreads } from 'odp-emu';
import { segmentLengths } from '../support/packet-state.js';

const THREAD_WORK = new URL('../support/pool-threads.js', import.meta.url);
const PACKET_LEN = 400;
const LONG_NAME = 'a'.repeat(31);

/** For each type of pool: its usual parameters, its smallest, and the calls that allocate from it. */
const TYPES = {
  buffer: { params: { type: 'buffer', num: 1000, size: 1500 }, least: { size: 10 }, calls: 'buffer' },
  packet: { params: { type: 'packet', num: 500, len: PACKET_LEN }, least: { len: 10, headroom: 0 }, calls: 'packet' },
  timeout: { params: { type: 'timeout', num: 1000 }, least: {}, calls: 'timeout' },
  packet_vector: { params: { type: 'packet-vector', num: 1000, maxSize: 32 }, least: { maxSize: 1 }, calls: 'vector' },
  event_vector: { params: { type: 'event-vector', num: 1000, maxSize: 32 }, least: { maxSize: 1 }, calls: 'vector' },
};

function open(t, options) {
  const odp = createOdp({ clock: 'virtual', ...options });
  t.teardown(() => odp.close());
  return odp;
}

/** A pool of the type, and a function that allocates from it. */
function poolOf(odp, type, changes, name = '') {
  const pool = odp.pool.create(name, { ...TYPES[type].params, ...changes });
  const calls = odp[TYPES[type].calls];
  return { pool, calls, alloc: () => calls.alloc(pool, pool.params.len) };
}

/** Takes all that the pool promises, which is also all that it has. */
function drain(t, odp, { pool, alloc }) {
  const events = new Int32Array(pool.params.num);
  for (let i = 0; i < events.length; i++) events[i] = alloc();
  t.true(events.every((event) => odp.event.isValid(event) && odp.event.type(event) === pool.type));
  t.is(alloc(), undefined);
  return events;
}

function giveBack({ pool, calls }, events) {
  for (const event of events) calls.free(event);
  pool.destroy();
}

test('pool_test_param_init: the defaults', (t) => {
  const odp = open(t);
  for (const { params } of Object.values(TYPES)) {
    const { userAreaSize, cacheSize, initUserArea } = odp.pool.create('', { type: params.type, num: 4096 }).params;
    t.deepEqual([userAreaSize, cacheSize, initUserArea], [0, 256, undefined]);
    t.true(cacheSize <= odp.pool.capabilities.maxCacheSize);
  }
  t.like(odp.pool.create('', { num: 1 }).params, { type: 'packet', len: 1536, segLen: 1536, headroom: 128 });
});

const createsAndDestroys = test.macro((t, type) => {
  const odp = open(t);
  const { pool } = poolOf(odp, type);
  t.true(pool.toU64() > 0n);
  t.deepEqual(odp.pool.all(), [pool]);
  pool.destroy();
  t.deepEqual(odp.pool.all(), []);
});

const initialisesUserAreas = test.macro((t, type) => {
  const odp = open(t);
  const indexes = [];
  const initUserArea = (area, index) => indexes.push(index) && area.fill(100 + index);
  const made = poolOf(odp, type, { num: 10, userAreaSize: 1, initUserArea });
  t.deepEqual(indexes, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  drain(t, odp, made).forEach((event) => made.calls.free(event));
  const events = drain(t, odp, made);
  t.deepEqual([...events].map((event) => made.calls.userArea(event)[0] - 100).sort(), indexes);
  giveBack(made, events);
});

const sharesAName = test.macro((t, type) => {
  const odp = open(t);
  const { pool: first } = poolOf(odp, type, {}, 'same');
  t.is(odp.pool.lookup('same'), first);
  const { pool: second } = poolOf(odp, type, {}, 'same');
  t.not(second, first);
  t.true([first, second].includes(odp.pool.lookup('same')));
  first.destroy();
  t.is(odp.pool.lookup('same'), second);
  second.destroy();
});

const allocates = test.macro((t, type, cache) => {
  const odp = open(t, { checks: cache === 'default' });
  const cacheSize = { default: undefined, min: 0, max: odp.pool.capabilities.maxCacheSize }[cache];
  const made = poolOf(odp, type, { cacheSize });
  const events = drain(t, odp, made);
  t.is(new Set(events).size, events.length);
  if (made.calls === odp.vector) t.true(events.every((vector) => odp.vector.size(vector) === 0));
  giveBack(made, events);
});

const holdsTheMost = test.macro((t, type) => {
  const odp = open(t, { checks: false });
  const made = poolOf(odp, type, { ...TYPES[type].least, num: odp.pool.capabilities.maxNum });
  giveBack(made, drain(t, odp, made));
});

const NO_OPERATIONS = { allocOps: 0, allocFails: 0, freeOps: 0, cacheAllocOps: 0, cacheFreeOps: 0 };

const counts = test.macro((t, type) => {
  const odp = open(t, { checks: false });
  const both = [0, 1].map(() => poolOf(odp, type, { cacheSize: 32 }));
  const { num } = TYPES[type].params;
  const taken = both.map(({ pool, alloc }) => {
    pool.resetStats();
    t.like(pool.stats(), { available: num, cacheAvailable: 0, inUse: 0, ...NO_OPERATIONS });
    const events = odp.event.burst(num);
    let wrong = 0;
    for (let i = 0; i < num; i++) {
      events.set(i, alloc());
      const { available, cacheAvailable, threadCacheAvailable } = pool.stats();
      const cached = threadCacheAvailable.reduce((sum, count) => sum + count);
      if (available + cacheAvailable !== num - i - 1 || cached !== cacheAvailable || cached > 32) wrong++;
    }
    t.is(wrong, 0);
    t.true(Array.from({ length: 100 }, alloc).every((event) => event === undefined));
    const stats = pool.stats();
    t.like(stats, { available: 0, cacheAvailable: 0, inUse: num, allocFails: 100, freeOps: 0, cacheFreeOps: 0 });
    t.true(stats.cacheAllocOps > stats.allocOps && stats.allocOps + stats.cacheAllocOps === num + 100);
    return events;
  });
  both.forEach(({ pool }, i) => {
    odp.event.freeBurst(taken[i], num);
    const { available, cacheAvailable, threadCacheAvailable, freeOps } = pool.stats();
    t.true(available + cacheAvailable === num && freeOps > 0 && threadCacheAvailable[0] === cacheAvailable);
    pool.resetStats();
    t.like(pool.stats(), { available, ...NO_OPERATIONS });
    pool.destroy();
  });
});

const SHORT_NAMES = { buffer: 'buf', packet: 'pkt', timeout: 'tmo' };

for (const type of Object.keys(TYPES)) {
  const short = SHORT_NAMES[type] ?? type;
  test(`pool_test_create_destroy_${type}`, createsAndDestroys, type);
  test(`pool_test_${type}_uarea_init`, initialisesUserAreas, type);
  test(`pool_test_same_name_${short}`, sharesAName, type);
  test(`pool_test_alloc_${type}`, allocates, type, 'default');
  test(`pool_test_alloc_${type}_min_cache`, allocates, type, 'min');
  test(`pool_test_alloc_${type}_max_cache`, allocates, type, 'max');
  // One after another, since each takes 130 MiB.
  test.serial(`pool_test_${short}_max_num`, holdsTheMost, type);
  test(`pool_test_${type}_pool_statistics`, counts, type);
}

test('pool_test_lookup_info_print: a pool is found, and tells its parameters', (t) => {
  const odp = open(t);
  const { pool } = poolOf(odp, 'buffer', { align: 64 }, 'findable');
  t.is(odp.pool.lookup('findable'), pool);
  t.is(odp.pool.lookup('other'), undefined);
  t.like(pool, { name: 'findable', type: 'buffer', params: { type: 'buffer', num: 1000, size: 1500, align: 64 } });
  t.regex(odp.pool.all()[0].print(), /^pool findable\n.*size +1500\n.*available +1000\n/s);
});

test('pool_test_long_name', (t) => {
  const odp = open(t);
  const { pool } = poolOf(odp, 'buffer', { userAreaSize: 64 }, LONG_NAME);
  t.is(odp.pool.lookup(LONG_NAME), pool);
  t.is(pool.name, LONG_NAME);
});

test('pool_test_info_packet: a packet pool tells its parameters', (t) => {
  const { pool } = poolOf(open(t), 'packet', {}, 'described');
  t.like(pool, { name: 'described', params: { type: 'packet', num: 500, len: PACKET_LEN } });
  t.is(pool.stats().available, 500);
});

test('pool_test_info_data_range: all packets lie in the range', (t) => {
  const odp = open(t);
  const made = poolOf(odp, 'packet', { segLen: 150 });
  const { byteOffset: start, length } = made.pool.dataRange();
  t.true(length >= 500 * PACKET_LEN);
  const packets = drain(t, odp, made);
  const segments = [...packets].flatMap((packet) => odp.packet.segments(packet));
  t.is(segments.length, 1500);
  t.true(segments.every((each) => each.byteOffset >= start && each.byteOffset + each.length <= start + length));
  giveBack(made, packets);
});

test('pool_test_pkt_seg_len: the first segment is as long as asked', (t) => {
  const odp = open(t);
  const made = poolOf(odp, 'packet', { num: 10, len: 1500, maxLen: 1500, segLen: 42 });
  const packets = drain(t, odp, made);
  for (const packet of packets) t.deepEqual(segmentLengths(odp.packet, packet), [...Array(35).fill(42), 30]);
  giveBack(made, packets);
});

test('pool_test_create_after_fork: all threads use a pool that a worker made', async (t) => {
  const odp = open(t, { clock: 'real' });
  const threads = startThreads(odp, 2);
  await threads.run(THREAD_WORK, 'createBufferPool', TYPES.buffer.params);
  const theirs = threads.run(THREAD_WORK, 'cycleBuffers', 1000);
  const { cycleBuffers } = await import(THREAD_WORK);
  t.deepEqual([cycleBuffers(odp, 1000), ...(await theirs)], [1000, 1000, 1000]);
  await threads.close();
  odp.pool.lookup('late').destroy();
});

const mostPools = (odp, changes) =>
  Array.from({ length: odp.pool.capabilities.maxPools }, () => poolOf(odp, 'packet', { num: 1, ...changes }));

test('pool_test_pool_index: indexes are small and unique', (t) => {
  const odp = open(t);
  const pools = mostPools(odp);
  const byIndex = [];
  for (const made of pools) [byIndex[made.pool.index]] = drain(t, odp, made);
  t.is(byIndex.length, odp.pool.capabilities.maxPools);
  for (const made of pools) {
    odp.packet.free(byIndex[made.pool.index]);
    giveBack(made, drain(t, odp, made));
  }
});

test('pool_test_create_max_pkt_pools: beside all the shared blocks that there can be', (t) => {
  const odp = open(t);
  t.throws(
    () => {
      for (let i = 0; ; i++) odp.shm.reserve(`block ${i}`, 32);
    },
    { code: 'EXHAUSTED', message: /shared blocks/ },
  );
  const pools = mostPools(odp, { userAreaSize: 32 });
  t.throws(() => poolOf(odp, 'packet'), { code: 'EXHAUSTED', message: /at most 64 pools/ });
  pools.forEach(({ pool }) => pool.destroy());
});
