import test from 'ava';
import { createOdp } from 'odp-emu';
import { pattern, sameBytes } from '../support/packet-state.js';

const MARGIN = 10;
const PACKET_LEN = 4000;
const USER_VALUE = 0xdeadbeef;
const LONG_NAME = 'a'.repeat(31);
const SOURCE = pattern(512 * 1024);
const SYNC = { completions: ['sync'] };
const COMPLETIONS = { type: 'dma-completion', num: 256 };

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

function open(t) {
  const odp = createOdp({ clock: 'virtual' });
  t.teardown(() => odp.close());
  return odp;
}

/** A session that makes its transfers in one mode, by the single call or by the one for many. */
class Session {
  constructor(t, mode, { many = false, also = [] } = {}) {
    Object.assign(this, { t, mode, many, odp: open(t) });
    this.packets = this.odp.packet;
    this.dma = this.odp.dma.create('session', { completions: [mode, ...also] });
    this.pool = this.odp.pool.create('packets', { num: 32, len: PACKET_LEN });
    this.events = this.odp.pool.create('completions', COMPLETIONS);
    this.queue = this.odp.queue.create('completions', { type: 'sched' });
    t.teardown(() => this.dma.destroy());
  }

  /** Makes the transfers, all before any is waited for, and returns their results. */
  run(...transfers) {
    const { t, dma, many } = this;
    if (this.mode === 'sync') {
      const results = many ? dma.transferAll(transfers) : transfers.map((transfer) => dma.transfer(transfer));
      t.is(results.filter(Boolean).length, transfers.length);
      return results;
    }
    const starts = transfers.map((each, i) => ({ ...each, completion: this.completion(), userValue: USER_VALUE + i }));
    t.is(many ? dma.startAll(starts) : starts.filter((start) => dma.start(start)).length, starts.length);
    const results = starts.map(({ completion }, i) => this.resultOf(completion, i));
    t.true(results.every((result, i) => result.userValue === USER_VALUE + i));
    return results;
  }

  completion() {
    if (this.mode === 'poll') return { id: this.dma.allocId() };
    return { event: this.odp.dma.completion.alloc(this.events), queue: this.queue };
  }

  resultOf({ id, event }, turn) {
    const { t, odp, dma } = this;
    if (id !== undefined) {
      const result = dma.done(id);
      dma.freeId(id);
      return result;
    }
    t.true(odp.scheduler.schedule(5e8) === event && odp.scheduler.source === this.queue);
    t.is(odp.event.type(event), 'dma-completion');
    const result = odp.dma.completion.result(event);
    (turn % 2 ? odp.event : odp.dma.completion).free(event);
    return result;
  }

  /** Memory or a packet with `bytes`: `part` names a segment of it, and `end` frees it and returns what it held. */
  side(format, bytes) {
    const { packets } = this;
    if (format === 'addr') {
      const memory = this.odp.shm.reserve(`block ${this.odp.shm.all().length}`, bytes.length).bytes;
      memory.set(bytes);
      return { part: (offset, len) => memory.subarray(offset, offset + len), end: () => memory };
    }
    const packet = packets.from(this.pool, bytes);
    const end = () => {
      const held = packets.toBytes(packet);
      packets.free(packet);
      return held;
    };
    return { packet, part: (offset, len) => ({ packet, offset, len }), end };
  }
}

/** Copies all of `size` bytes but the margins, in the `pieces` equal parts that `transfer` is given. */
function copyMiddle(session, { from, to, size, pieces = 1 }, transfer) {
  const source = session.side(from, SOURCE.subarray(0, size));
  const target = session.side(to, new Uint8Array(size));
  const len = Math.floor((size - 2 * MARGIN) / pieces);
  const [sources, targets] = [source, target].map((side) => times(pieces, (i) => side.part(MARGIN + i * len, len)));
  transfer(sources, targets);
  const expected = new Uint8Array(size);
  expected.set(SOURCE.subarray(MARGIN, MARGIN + pieces * len), MARGIN);
  session.t.true(sameBytes(target.end(), expected));
  session.t.true(sameBytes(source.end(), SOURCE.subarray(0, size)));
}

const MEMORY = { from: 'addr', to: 'addr', size: 128 * 1024 };
const eachAlone = (sources, targets) => sources.map((source, i) => ({ source: [source], target: [targets[i]] }));

const oneTransfer = test.macro((t, mode, options, ...shapes) => {
  const session = new Session(t, mode, options);
  for (const shape of shapes) {
    copyMiddle(session, shape, (source, target) => t.deepEqual(session.run({ source, target })[0].packets, []));
  }
});

const oneAfterAnother = test.macro((t, mode, pieces) => {
  const session = new Session(t, mode);
  copyMiddle(session, { ...MEMORY, pieces }, (...sides) => eachAlone(...sides).forEach((each) => session.run(each)));
});

const allAtOnce = test.macro((t, mode) => {
  const session = new Session(t, mode, { many: true });
  const pieces = session.odp.dma.capabilities.maxTransfers;
  copyMiddle(session, { ...MEMORY, pieces }, (...sides) => session.run(...eachAlone(...sides)));
});

const onlyTheLastReports = test.macro((t, mode) => {
  const session = new Session(t, mode, { also: ['none'] });
  copyMiddle(session, { ...MEMORY, pieces: 2 }, (...sides) => {
    const [first, last] = eachAlone(...sides);
    t.true(session.dma.start(first));
    session.run(last);
    t.is(session.odp.scheduler.schedule(), undefined);
  });
});

/** `sources` is the segments of each source packet, and `targets` those of the one target. */
const withOptions = test.macro((t, mode, { freeSource = false, allocates = false, sources = [1], targets = 1 }) => {
  const session = new Session(t, mode);
  const { odp, packets, pool } = session;
  const len = PACKET_LEN / sources.length;
  const tight = odp.pool.create('sources', { num: sources.length, len });
  const made = sources.map((_, i) => packets.from(tight, SOURCE.subarray(i * len, (i + 1) * len)));
  const cut = (whole, total, count) =>
    times(count, (i) => ({ ...whole, offset: (i * total) / count, len: total / count }));
  const given = allocates ? undefined : packets.from(pool, new Uint8Array(PACKET_LEN));
  const [result] = session.run({
    source: made.flatMap((packet, i) => cut({ packet }, len, sources[i])),
    target: cut(allocates ? { allocated: 0 } : { packet: given }, PACKET_LEN, targets),
    freeSource,
    allocate: allocates ? { pool, lens: [PACKET_LEN] } : undefined,
  });
  t.is(result.packets.length, allocates ? 1 : 0);
  const target = given ?? result.packets[0];
  t.is(packets.pool(target), pool);
  t.true(sameBytes(packets.toBytes(target), SOURCE.subarray(0, PACKET_LEN)));
  t.is(tight.stats().inUse, freeSource ? 0 : made.length);
  [target, ...(freeSource ? [] : made)].forEach((packet) => packets.free(packet));
});

for (const mode of ['sync', 'poll', 'event']) {
  for (const [from, to] of [
    ['addr', 'addr'],
    ['addr', 'pkt'],
    ['pkt', 'addr'],
    ['pkt', 'pkt'],
  ]) {
    const shape = from === 'addr' && to === 'addr' ? MEMORY : { from, to, size: PACKET_LEN };
    test(`test_dma_${from}_to_${to}_${mode}`, oneTransfer, mode, {}, shape);
    test(`test_dma_multi_${from}_to_${to}_${mode}`, oneTransfer, mode, { many: true }, shape);
  }
  const severalSegments = [2, 3].map((pieces) => ({ ...MEMORY, pieces }));
  test(`test_dma_addr_to_addr_${mode}_mseg`, oneTransfer, mode, {}, ...severalSegments);
  test(`test_dma_addr_to_addr_${mode}_mtrs`, oneAfterAnother, mode, 512);
  test(`test_dma_src_seg_free_${mode}`, withOptions, mode, { freeSource: true });
  test(`test_dma_src_seg_free_single_pool_${mode}`, withOptions, mode, { freeSource: true, sources: [1, 1] });
  test(`test_dma_src_seg_free_multiple_offsets_${mode}`, withOptions, mode, { freeSource: true, sources: [2] });
  test(`test_dma_dst_seg_alloc_${mode}`, withOptions, mode, { allocates: true });
  test(`test_dma_dst_seg_alloc_multiple_offsets_${mode}`, withOptions, mode, { allocates: true, targets: 2 });
  if (mode === 'sync') continue;
  test(`test_dma_addr_to_addr_${mode}_none`, onlyTheLastReports, mode);
  test(`test_dma_multi_addr_to_addr_${mode}_max_trs`, allAtOnce, mode);
}

test('test_dma_addr_to_addr_sync_res', oneTransfer, 'sync', {}, MEMORY);
test('test_dma_multi_addr_to_addr_sync_res', oneTransfer, 'sync', { many: true }, MEMORY);
test('test_dma_addr_to_addr_sync_max_seg', oneTransfer, 'sync', {}, { ...MEMORY, size: SOURCE.length, pieces: 16 });
test('test_dma_src_seg_free_dst_seg_alloc', withOptions, 'sync', { freeSource: true, allocates: true });
test('test_dma_pkt_segs_to_addr_sync', oneTransfer, 'sync', {}, { from: 'pkt', to: 'addr', size: 65536 });

test('test_dma_pkt_to_pkt_sync_max_seg: sixteen packets into sixteen of other lengths', (t) => {
  const session = new Session(t, 'sync');
  const count = session.odp.dma.capabilities.maxSegments;
  const sources = times(count, (i) => session.side('pkt', SOURCE.subarray(i * 250, (i + 1) * 250)));
  const targets = times(count, (i) => session.side('pkt', new Uint8Array(i % 2 ? 399 : 101)));
  const whole = (sides) => sides.map(({ packet }) => ({ packet }));
  session.run({ source: whole(sources), target: whole(targets) });
  for (const sides of [sources, targets]) {
    t.true(sameBytes(Buffer.concat(sides.map((side) => side.end())), SOURCE.subarray(0, count * 250)));
  }
});

test('test_dma_pkt_to_pkt_multiple_offsets: two packets into one, with a gap', (t) => {
  const session = new Session(t, 'sync');
  const halves = [pattern(1995, 1), pattern(1995, 2)];
  const sources = halves.map((bytes) => session.side('pkt', bytes));
  const target = session.side('pkt', new Uint8Array(PACKET_LEN));
  const source = sources.map((side) => side.part(0, 1995));
  session.run({ source, target: [target.part(0, 1995), target.part(1995 + MARGIN, 1995)] });
  t.true(sameBytes(target.end(), Buffer.concat([halves[0], new Uint8Array(MARGIN), halves[1]])));
  sources.forEach((side) => side.end());
});

test('test_dma_capability: the limits can be reached, and not passed', (t) => {
  const odp = open(t);
  const { maxSessions, maxTransfers, maxSegments, maxSegLen } = odp.dma.capabilities;
  const [dma] = times(maxSessions, () => odp.dma.create('', { completions: ['sync', 'poll', 'event', 'none'] }));
  t.throws(() => odp.dma.create('', SYNC), { code: 'EXHAUSTED' });
  t.is(new Set(times(maxTransfers, () => dma.allocId())).size, maxTransfers);
  t.is(dma.allocId(), undefined);
  const copy = (count, len) => {
    const [source, target] = times(2, () => times(count, () => new Uint8Array(len)));
    return dma.transfer({ source, target });
  };
  t.true(maxSegments > 1 && copy(maxSegments, maxSegLen) !== undefined);
  t.throws(() => copy(maxSegments + 1, 1), { code: 'BAD_ARGUMENT' });
  t.throws(() => copy(1, maxSegLen + 1), { code: 'BAD_ARGUMENT' });
  odp.pool.create('', { ...COMPLETIONS, num: maxTransfers });
});

test('test_dma_debug: a session is found, and prints', (t) => {
  const odp = open(t);
  const dma = odp.dma.create('debug', SYNC);
  t.is(odp.dma.lookup('debug'), dma);
  t.true(dma.toU64() > 0n);
  t.regex(dma.print(), /^dma debug\n +completions +sync\n/);
  dma.destroy();
  t.is(odp.dma.lookup('debug'), undefined);
});

const sharesAName = test.macro((t, name) => {
  const odp = open(t);
  const first = odp.dma.create(name, SYNC);
  t.is(odp.dma.lookup(name), first);
  const second = odp.dma.create(name, SYNC);
  t.not(first.toU64(), second.toU64());
  t.true([first, second].includes(odp.dma.lookup(name)));
  first.destroy();
  t.is(odp.dma.lookup(name), second);
  second.destroy();
});

test('test_dma_same_name_null', sharesAName, '');
test('test_dma_same_name_named', sharesAName, 'DMA session');
test('test_dma_long_name', sharesAName, LONG_NAME);

test('test_dma_compl_pool: completions print, and have no pool', (t) => {
  const odp = open(t);
  const { completion } = odp.dma;
  const pool = odp.pool.create('completions', COMPLETIONS);
  t.is(odp.pool.lookup('completions'), pool);
  t.like(pool, { name: 'completions', params: { ...COMPLETIONS, userAreaSize: 0, cacheSize: 32 } });
  const events = times(256, () => completion.alloc(pool));
  t.true(events.every((event) => odp.event.is(event, 'dma-completion') && odp.event.pool(event) === undefined));
  t.true(events.every((event) => completion.print(event).startsWith(`dma-completion ${event}\n`)));
  events.forEach((event) => completion.free(event));
});

const poolsShareAName = test.macro((t, name) => {
  const odp = open(t);
  const first = odp.pool.create(name, COMPLETIONS);
  t.is(odp.pool.lookup(name), first);
  const second = odp.pool.create(name, COMPLETIONS);
  t.true([first, second].includes(odp.pool.lookup(name)));
  second.destroy();
  t.is(odp.pool.lookup(name), first);
});

test('test_dma_compl_pool_same_name', poolsShareAName, 'completions');
test('test_dma_compl_pool_long_name', poolsShareAName, LONG_NAME);

test('test_dma_compl_pool_max_pools', (t) => {
  const odp = open(t);
  const pools = times(odp.pool.capabilities.maxPools, () => odp.pool.create('', COMPLETIONS));
  t.true(pools.every((pool) => pool.stats().available === COMPLETIONS.num));
  pools.forEach((pool) => pool.destroy());
});

test('test_dma_compl_user_area: each completion has its own area, and no flag', (t) => {
  const odp = open(t);
  const userAreaSize = odp.pool.capabilities.maxUserAreaSize;
  const pool = odp.pool.create('', { ...COMPLETIONS, num: 10, userAreaSize });
  const events = times(10, () => odp.dma.completion.alloc(pool));
  events.forEach((event, i) => odp.dma.completion.userArea(event).fill(i));
  events.forEach((event, i) => {
    t.true(sameBytes(odp.event.userArea(event), Buffer.alloc(userAreaSize, i)));
    odp.event.setUserFlag(event, true);
    t.is(odp.event.userFlag(event), undefined);
    odp.dma.completion.free(event);
  });
});

test('test_dma_compl_user_area_init', (t) => {
  const odp = open(t);
  const indexes = [];
  const initUserArea = (area, index) => indexes.push(index) && area.fill(0xaa);
  const pool = odp.pool.create('', { ...COMPLETIONS, num: 10, userAreaSize: 1, initUserArea });
  t.deepEqual(indexes, times(10, Number));
  for (const event of times(10, () => odp.dma.completion.alloc(pool))) {
    t.is(odp.dma.completion.userArea(event)[0], 0xaa);
    odp.dma.completion.free(event);
  }
});
