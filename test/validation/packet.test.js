import test from 'ava';
import { instance } from '../support/instance.js';
import {
  DEFAULT_METADATA,
  ERROR_FLAGS,
  fillMetadata,
  FLAGS,
  metadataOf,
  pattern,
  sameBytes,
  segmentLengths,
} from '../support/packet-state.js';

const LEN = 512;
const SEG_LEN = 2048;
const LONG_LEN = 65536;
const USER_AREA = pattern(24, 9);
const POOL = { num: 300, len: SEG_LEN, maxLen: LONG_LEN, userAreaSize: USER_AREA.length };
const SHORT = pattern(LEN, 1);
const LONG = pattern(LONG_LEN, 2);

/** Gives `body` a one-segment packet, `short`, and one of the pool's greatest length, `long`. */
const withPackets = test.macro((t, body) => {
  const { odp, pool } = instance(t, { pool: POOL });
  const packets = odp.packet;
  const [short, long] = [SHORT, LONG].map((bytes) => packets.from(pool, bytes));
  packets.userArea(short).set(USER_AREA);
  /** The packet holds `bytes`, in segments that are not empty. */
  const holds = (packet, bytes) => {
    t.is(packets.len(packet), bytes.length);
    t.false(segmentLengths(packets, packet).includes(0));
    t.true(sameBytes(Buffer.concat(packets.segments(packet)), bytes));
  };
  const free = (...all) => all.forEach((packet) => packets.free(packet));
  body({ t, odp, pool, packets, short, long, holds, free });
  free(short, long);
});
const check = (name, title, body) => test(`${name}: ${title}`, withPackets, body);

const join = (...parts) => Buffer.concat(parts);
const start = (packets, packet) => packets.data(packet).byteOffset;
const handlesOf = (burst, count) => Array.from({ length: count }, (_, i) => burst.get(i));

function end(packets, packet) {
  const last = packets.segments(packet).at(-1);
  return last.byteOffset + last.length;
}

check('packet_test_alloc_free', 'a pool of one gives its packet again', ({ t, odp, packets }) => {
  const pool = odp.pool.create('one', { num: 1, len: SEG_LEN });
  for (let round = 0; round < 2; round++) {
    const packet = packets.alloc(pool, LEN);
    t.true(packet > 0);
    t.is(packets.len(packet), LEN);
    t.is(odp.event.type(packet), 'packet');
    t.is(odp.event.pool(packet), pool);
    t.deepEqual(metadataOf(packets, packet), DEFAULT_METADATA);
    t.is(packets.alloc(pool, LEN), undefined);
    fillMetadata(packets, packet, 1);
    packets.free(packet);
  }
  pool.destroy();
});

check('packet_test_alloc_free_multi', 'one burst is freed to two pools', ({ t, odp, packets }) => {
  const pools = ['a', 'b'].map((name) => odp.pool.create(name, { num: 2, len: SEG_LEN }));
  const [taken, mixed] = [packets.burst(3), packets.burst(4)];
  for (let round = 0; round < 2; round++) {
    pools.forEach((pool, side) => {
      t.is(packets.allocBurst(pool, LEN, taken, 3), 2);
      handlesOf(taken, 2).forEach((packet, i) => mixed.set(2 * i + side, packet));
      t.is(packets.allocBurst(pool, LEN, taken, 2), 0);
    });
    const seen = handlesOf(mixed, 4).map((each) => [odp.event.type(each), packets.len(each), packets.userValue(each)]);
    t.deepEqual(seen, Array(4).fill(['packet', LEN, 0]));
    packets.freeBurst(mixed, 4);
  }
  pools.forEach((pool) => pool.destroy());
});

/** Allocates `count` packets of each length, one by one and as a burst, and frees them. */
function allocateAll({ t, odp, packets }, params, lens, count) {
  const pool = odp.pool.create('sized', params);
  const burst = packets.burst(count);
  for (const len of lens) {
    const packet = packets.alloc(pool, len);
    t.is(packets.len(packet), len);
    t.is(packets.segLen(packet), Math.min(len, pool.params.segLen));
    packets.free(packet);
    t.is(packets.allocBurst(pool, len, burst, count), count);
    t.true(handlesOf(burst, count).every((each) => packets.len(each) === len));
    packets.freeBurst(burst, count);
  }
  pool.destroy();
}

check('packet_test_free_sp', 'a whole pool is freed in one call', (given) => {
  allocateAll(given, { num: 10, len: LEN }, [LEN, LEN], 10);
});

check('packet_test_alloc_segmented', 'the longest packets fit in segments', (given) => {
  const { maxLen } = given.odp.pool.capabilities;
  allocateAll(given, { num: 5, len: maxLen, segLen: SEG_LEN }, [maxLen / 2, maxLen], 5);
});

check('packet_test_alloc_max_len', 'a pool keeps its promise for the greatest length', (given) => {
  const { maxLen } = given.odp.pool.capabilities;
  allocateAll(given, { num: 5, len: maxLen }, [maxLen], 5);
});

check('packet_test_alloc_max_segment', 'the longest segment holds a packet whole', (given) => {
  const { maxLen } = given.odp.pool.capabilities;
  allocateAll(given, { num: 5, len: maxLen, segLen: maxLen }, [maxLen], 1);
});

check('packet_test_alloc_align', 'data starts at a multiple of align', ({ t, odp, packets }) => {
  const burst = packets.burst(100);
  for (const align of [256, odp.pool.capabilities.maxAlign]) {
    const pool = odp.pool.create('aligned', { num: 100, len: LEN, align, headroom: 70 });
    t.is(packets.allocBurst(pool, LEN, burst, 100), 100);
    t.true(handlesOf(burst, 100).every((each) => start(packets, each) % align === 0 && packets.len(each) === LEN));
    packets.freeBurst(burst, 100);
    pool.destroy();
  }
});

check('packet_test_basic_metadata', 'hash, timestamp and free control come and go', ({ t, pool, packets, short }) => {
  t.is(packets.pool(short), pool);
  t.deepEqual(metadataOf(packets, short), DEFAULT_METADATA);
  const timestamp = 1_700_000_000_123_456_789n;
  packets.setFlowHash(short, 0xffffffff);
  packets.setTimestamp(short, timestamp);
  packets.setDontFree(short, true);
  t.deepEqual(metadataOf(packets, short), { ...DEFAULT_METADATA, flowHash: 0xffffffff, timestamp, dontFree: true });
  packets.setFlowHash(short, undefined);
  packets.setTimestamp(short, undefined);
  packets.setDontFree(short, false);
  t.deepEqual(metadataOf(packets, short), DEFAULT_METADATA);
});

check('packet_test_debug', 'a packet and its bytes print', ({ t, odp, packets, short }) => {
  t.true(odp.event.isValid(short));
  t.regex(packets.print(short), /pool +packets\n +len +512\n/);
  t.is(packets.printData(short, 0, 100).split('\n').length, 7);
  const hex = (from, to) => [...SHORT.subarray(from, to)].map((byte) => byte.toString(16).padStart(2, '0')).join(' ');
  t.is(packets.printData(short, 14, 20), `000e  ${hex(14, 30)}\n001e  ${hex(30, 34)}`);
});

check('packet_test_segments', 'the segments add up to the packet', ({ t, packets, short, long, holds }) => {
  t.deepEqual([packets.numSegs(short), packets.numSegs(long)], [1, LONG_LEN / SEG_LEN]);
  holds(short, SHORT);
  holds(long, LONG);
  for (const packet of [short, long]) {
    t.is(packets.segments(packet).length, packets.numSegs(packet));
    t.true(packets.bufLen(packet) >= packets.len(packet));
  }
});

check('packet_test_segment_last', 'no segment follows the last', ({ t, packets, short, long }) => {
  for (const packet of [short, long]) {
    const last = packets.data(packet, packets.len(packet) - 1);
    t.is(last.byteOffset + 1, end(packets, packet));
    t.throws(() => packets.data(packet, packets.len(packet)), { code: 'BAD_ARGUMENT' });
  }
});

check('packet_test_length', 'data and room fill the buffer', ({ t, packets, short }) => {
  t.deepEqual([packets.len(short), packets.segLen(short), packets.data(short).length], [LEN, LEN, LEN]);
  t.deepEqual([packets.headroom(short), packets.tailroom(short)], [128, SEG_LEN - LEN]);
  t.is(packets.bufLen(short), 128 + SEG_LEN);
});

const layoutOf = (packets, packet) => ({
  start: start(packets, packet),
  end: end(packets, packet),
  len: packets.len(packet),
  segments: segmentLengths(packets, packet),
  headroom: packets.headroom(packet),
  tailroom: packets.tailroom(packet),
});

check('packet_test_reset', 'reset undoes all but the user area', ({ t, packets, short, long }) => {
  const fresh = layoutOf(packets, short);
  const changes = [
    () => packets.pushHead(short, 1),
    () => packets.pullHead(short, 1),
    () => packets.pullTail(short, 1),
    () => packets.pushTail(short, fresh.tailroom) && packets.pullHead(short, fresh.tailroom),
  ];
  for (const change of changes) {
    t.true(change());
    t.notDeepEqual(layoutOf(packets, short), fresh);
    fillMetadata(packets, short, 1);
    packets.userArea(short).set(USER_AREA);
    t.true(packets.reset(short, LEN));
    t.deepEqual(layoutOf(packets, short), fresh);
    t.deepEqual(metadataOf(packets, short), DEFAULT_METADATA);
  }
  t.is(packets.resetMaxLen(short), SEG_LEN);
  for (const len of [SEG_LEN, LEN - 1, LEN / 2]) {
    t.true(packets.reset(short, len));
    t.like(layoutOf(packets, short), { start: fresh.start, len, headroom: 128 });
  }
  t.false(packets.reset(short, SEG_LEN + 1));
  t.is(packets.len(short), LEN / 2);
  t.deepEqual(packets.userArea(short), USER_AREA);
  t.true(packets.reset(long, SEG_LEN + 1));
  t.deepEqual(segmentLengths(packets, long), [SEG_LEN, 1]);
});

check('packet_test_reset_meta', 'only the metadata is reset', ({ t, packets, long }) => {
  t.true(packets.pullHead(long, 1) && packets.pullTail(long, 1));
  const before = layoutOf(packets, long);
  fillMetadata(packets, long, 1);
  packets.userArea(long).set(USER_AREA);
  packets.resetMeta(long);
  t.deepEqual(layoutOf(packets, long), before);
  t.deepEqual(metadataOf(packets, long), DEFAULT_METADATA);
  t.deepEqual(packets.userArea(long), USER_AREA);
});

check('packet_test_headroom', 'the start moves within the room and beyond it', ({ t, packets, short, holds }) => {
  const half = LEN / 2;
  for (const by of [-half, 128 + half, -128, 0]) {
    const before = layoutOf(packets, short);
    t.true(by < 0 ? packets.pullHead(short, -by) : packets.pushHead(short, by));
    const len = before.len + by;
    const moved = { start: before.start - by, len, segments: [len], headroom: before.headroom - by };
    t.deepEqual(layoutOf(packets, short), { ...before, ...moved });
  }
  t.false(packets.pushHead(short, 256));
  t.true(packets.extendHead(short, 256) && packets.pushHead(short, 0));
  t.deepEqual(segmentLengths(packets, short), [256, LEN]);
  t.false(packets.pullHead(short, 256));
  t.true(packets.truncHead(short, 256));
  holds(short, SHORT);
});

check('packet_test_tailroom', 'the end moves within the room and beyond it', ({ t, packets, short, holds }) => {
  const room = packets.tailroom(short);
  fillMetadata(packets, short, 1);
  const metadata = metadataOf(packets, short);
  for (const by of [-LEN / 2, room - 1 + LEN / 2, 1 - room, 0]) {
    const before = layoutOf(packets, short);
    t.true(by < 0 ? packets.pullTail(short, -by) : packets.pushTail(short, by));
    const len = before.len + by;
    const moved = { end: before.end + by, len, segments: [len], tailroom: before.tailroom - by };
    t.deepEqual(layoutOf(packets, short), { ...before, ...moved });
  }
  t.false(packets.pushTail(short, room + 100));
  t.true(packets.extendTail(short, room + 100) && packets.pushTail(short, 0));
  t.deepEqual(segmentLengths(packets, short), [SEG_LEN, 100]);
  t.true(packets.truncTail(short, room + 100));
  t.is(packets.tailroom(short), room);
  t.deepEqual(metadataOf(packets, short), metadata);
  holds(short, SHORT);
});

check('packet_test_context', 'the user value is kept until a reset', ({ t, packets, short }) => {
  for (const value of [2 ** 53 - 1, 0, 0xdead]) {
    packets.setUserValue(short, value);
    t.is(packets.userValue(short), value);
  }
  t.deepEqual(packets.userArea(short), USER_AREA);
  packets.reset(short, LEN);
  t.is(packets.userValue(short), 0);
});

check('packet_test_payload_offset', 'any offset in the packet, or none', ({ t, packets, short }) => {
  for (const offset of [42, 0, LEN - 1, undefined]) {
    t.true(packets.setPayloadOffset(short, offset));
    t.is(packets.payloadOffset(short), offset);
  }
});

check('packet_test_event_conversion', 'a packet is an event and comes back', ({ t, odp, short, long, holds }) => {
  const queue = odp.queue.create('events');
  const burst = odp.event.burst(2);
  t.true(queue.enqueue(short) && queue.enqueue(long));
  t.is(queue.dequeueBurst(burst, 2), 2);
  t.deepEqual(handlesOf(burst, 2), [short, long]);
  t.true([short, long].every((event) => odp.event.is(event, 'packet') && odp.event.isPacket(event)));
  holds(burst.get(0), SHORT);
  holds(burst.get(1), LONG);
});

check('packet_test_layer_offsets', 'each layer has an offset of its own', ({ t, packets, short }) => {
  for (const [l2, l3, l4] of [
    [2, 2, 2],
    [2, 16, 30],
  ]) {
    t.true(packets.setL2Offset(short, l2) && packets.setL3Offset(short, l3) && packets.setL4Offset(short, l4));
    const offsets = [packets.l2Offset(short), packets.l3Offset(short), packets.l4Offset(short)];
    const views = offsets.map((offset) => packets.data(short, offset));
    t.deepEqual(views, [SHORT.subarray(l2), SHORT.subarray(l3), SHORT.subarray(l4)]);
  }
});

check('packet_test_in_flags', 'every flag can be set and cleared', ({ t, packets, short }) => {
  const together = 'l2 l3 l4 eth ethBcast ethMcast jumbo vlan ipv4 ipBcast ipfrag ipopt ipsec udp'.split(' ');
  for (const flags of [together, ...FLAGS.map((flag) => [flag])]) {
    for (const value of [false, true, false]) {
      flags.forEach((flag) => packets.setHas(short, flag, value));
      packets.setUserFlag(short, value);
      t.true(flags.every((flag) => packets.has(short, flag) === value) && packets.userFlag(short) === value);
    }
  }
  t.deepEqual(metadataOf(packets, short), DEFAULT_METADATA);
});

check('packet_test_vlan_flags', 'QinQ implies VLAN', ({ t, packets, short }) => {
  const flags = () => [packets.has(short, 'vlan'), packets.has(short, 'vlanQinq')];
  t.deepEqual(flags(), [false, false]);
  packets.setHas(short, 'vlanQinq', true);
  t.deepEqual(flags(), [true, true]);
  packets.setHas(short, 'vlanQinq', false);
  t.deepEqual(flags(), [false, false]);
  packets.setHas(short, 'vlan', true);
  t.deepEqual(flags(), [true, false]);
});

check('packet_test_error_flags', 'error flags read as booleans', ({ t, packets, short }) => {
  const errors = () => ERROR_FLAGS.map((flag) => packets.has(short, flag));
  t.deepEqual(errors(), [false, false, false, false]);
  packets.writeU8(short, 0, 0x40);
  packets.parse(short, { proto: 'ipv4' });
  t.deepEqual(errors(), [true, false, true, false]);
});

check('packet_test_add_rem_data', 'a gap opens and closes in the middle', ({ t, packets, short, holds }) => {
  const gap = pattern(SEG_LEN, 3);
  packets.setUserValue(short, 7);
  t.true(packets.addData(short, LEN / 2, gap.length));
  packets.copyFromMem(short, LEN / 2, gap);
  holds(short, join(SHORT.subarray(0, LEN / 2), gap, SHORT.subarray(LEN / 2)));
  t.deepEqual([packets.userValue(short), packets.userArea(short)], [7, USER_AREA]);
  t.true(packets.remData(short, LEN / 2, gap.length));
  holds(short, SHORT);
  t.deepEqual([packets.userValue(short), packets.userArea(short)], [7, USER_AREA]);
});

check('packet_test_meta_data_copy', 'a copy has all the metadata', ({ t, odp, pool, packets, short, free }) => {
  const port = odp.pktio.open('loop0', pool);
  t.deepEqual(metadataOf(packets, short), DEFAULT_METADATA);
  fillMetadata(packets, short, 21);
  packets.setInputIndex(short, port.index);
  const copy = packets.copy(short);
  t.deepEqual(metadataOf(packets, copy), metadataOf(packets, short));
  t.like(metadataOf(packets, copy), {
    ...{ input: port.index, userValue: 21.5, userFlag: true, flowHash: 21, timestamp: 1_000_000_007n },
    ...{ l2Offset: 21, l3Offset: 22, l4Offset: 23, payloadOffset: 24 },
    ...{ color: 'yellow', dropEligible: false, shaperLenAdjust: -22 },
  });
  free(copy);
});

check('packet_test_copy', 'whole, in part, and within a packet', ({ t, odp, pool, packets, short, holds, free }) => {
  const [none, large] = [0, 48].map((userAreaSize) => odp.pool.create('other', { ...POOL, userAreaSize }));
  fillMetadata(packets, short, 3);
  t.is(packets.copy(short, none), undefined);
  for (const target of [pool, large]) {
    const copy = packets.copy(short, target);
    t.is(packets.pool(copy), target);
    t.not(start(packets, copy), start(packets, short));
    t.not(packets.userArea(copy).byteOffset, packets.userArea(short).byteOffset);
    t.is(packets.userArea(copy).length, target.params.userAreaSize);
    t.deepEqual(packets.userArea(copy).subarray(0, USER_AREA.length), packets.userArea(short));
    t.deepEqual(metadataOf(packets, copy), metadataOf(packets, short));
    holds(copy, SHORT);
    free(copy);
  }
  t.throws(() => packets.copyPart(short, 0, LEN + 1, large), { code: 'BAD_ARGUMENT' });
  t.throws(() => packets.copyPart(short, LEN, 1, large), { code: 'BAD_ARGUMENT' });
  for (const [offset, len] of [[0, LEN], ...Array.from({ length: 52 }, (_, i) => [5 * i, LEN / 4])]) {
    const part = packets.copyPart(short, offset, len, large);
    holds(part, SHORT.subarray(offset, offset + len));
    free(part);
  }
  packets.copyFromPacket(short, 0, short, LEN - 64, 64);
  packets.copyFromPacket(short, LEN - 25, short, LEN - 40, 20);
  holds(
    short,
    SHORT.slice()
      .copyWithin(0, LEN - 64)
      .copyWithin(LEN - 25, LEN - 40, LEN - 20),
  );
});

check('packet_test_copydata', 'bytes move to and from memory and packets', (given) => {
  const { t, pool, packets, short, long, holds, free } = given;
  const written = pattern(LEN, 4);
  const read = new Uint8Array(LEN);
  packets.copyFromMem(short, 0, written);
  packets.copyToMem(short, 0, read);
  t.deepEqual(read, written);
  const [half, longHalf] = [LEN / 2, LONG_LEN / 2].map((len) => packets.alloc(pool, len));
  t.throws(() => packets.copyFromPacket(half, 0, short, 0, LEN), { code: 'BAD_ARGUMENT' });
  t.throws(() => packets.copyFromPacket(half, LEN, short, 0, 1), { code: 'BAD_ARGUMENT' });
  for (let i = 0; i < LEN / 2; i++) packets.copyFromPacket(half, i, short, i, 1);
  holds(half, written.subarray(0, LEN / 2));
  packets.copyFromPacket(longHalf, 0, long, 8001, LONG_LEN / 2);
  holds(longHalf, LONG.subarray(8001, 8001 + LONG_LEN / 2));
  free(half, longHalf);
});

check(
  'packet_test_concatsplit',
  'split undoes concat, and concat split',
  ({ t, packets, short, long, holds, free }) => {
    t.true(packets.concat(short, packets.copy(short)));
    holds(short, join(SHORT, SHORT));
    const second = packets.split(short, LEN);
    t.not(start(packets, second), start(packets, short));
    holds(short, SHORT);
    holds(second, SHORT);
    free(second);
    for (const cuts of [[LONG_LEN / 2], [LONG_LEN / 2, LONG_LEN / 4, LONG_LEN / 8], [40_001, 20_003, 1]]) {
      const tails = cuts.map((cut) => packets.split(long, cut));
      holds(long, LONG.subarray(0, cuts.at(-1)));
      tails.forEach((tail, i) => holds(tail, LONG.subarray(cuts[i], cuts[i - 1])));
      t.true(tails.reverse().every((tail) => packets.concat(long, tail)));
      holds(long, LONG);
    }
  },
);

check('packet_test_concat_small', 'a packet is built from single bytes', ({ t, pool, packets, holds, free }) => {
  const packet = packets.from(pool, [SHORT[0]]);
  for (let i = 1; i < 75; i++) {
    t.true(packets.concat(packet, packets.from(pool, [SHORT[i]])));
    holds(packet, SHORT.subarray(0, i + 1));
  }
  free(packet);
});

check('packet_test_concat_extend_trunc', 'the calls work in turn', ({ t, odp, packets, holds, free }) => {
  const pool = odp.pool.create('mixed', { num: 300, len: 1900 });
  const [piece, extension] = [pattern(237, 1), pattern(475, 2)];
  const packet = packets.from(pool, piece);
  t.true(packets.concat(packet, packets.from(pool, piece)) && packets.concat(packet, packets.from(pool, piece)));
  t.true(packets.extendTail(packet, 475));
  packets.copyFromMem(packet, 3 * 237, extension);
  holds(packet, join(piece, piece, piece, extension));
  t.true(packets.extendHead(packet, 475));
  packets.copyFromMem(packet, 0, extension);
  t.true(packets.concat(packet, packets.from(pool, piece)));
  const whole = join(extension, piece, piece, piece, extension, piece);
  holds(packet, whole);
  t.true(packets.truncHead(packet, 633));
  holds(packet, whole.subarray(633));
  t.true(packets.truncTail(packet, 633));
  holds(packet, whole.subarray(633, -633));
  free(packet);
});

check('packet_test_trunc_3_seg', 'the segment that becomes last has its room back', ({ t, odp, packets, free }) => {
  const pool = odp.pool.create('small', { num: 300, len: 52 });
  const packet = packets.alloc(pool, 50);
  t.true(packets.concat(packet, packets.alloc(pool, 51)));
  const room = packets.tailroom(packet);
  t.true(packets.concat(packet, packets.alloc(pool, 52)));
  t.deepEqual(segmentLengths(packets, packet), [50, 51, 52]);
  t.true(packets.truncTail(packet, 53));
  t.is(packets.tailroom(packet), room + 1);
  free(packet);
});

const GROWN = pattern(32000, 5);

/** Builds `GROWN` from each end in turn, in steps of `stepLen(step)` bytes. */
function growBothWays({ t, pool, packets, holds, free }, stepLen) {
  for (const atTail of [true, false]) {
    const packet = packets.alloc(pool, stepLen(0));
    let failures = 0;
    for (let step = 0, done = 0, len; done < GROWN.length; step++, done += len) {
      len = Math.min(stepLen(step), GROWN.length - done);
      if (step > 0 && !(atTail ? packets.extendTail(packet, len) : packets.extendHead(packet, len))) failures++;
      if (packets.len(packet) !== done + len || packets.data(packet, atTail ? done : 0).length === 0) failures++;
      const from = atTail ? done : GROWN.length - done - len;
      packets.copyFromMem(packet, atTail ? done : 0, GROWN.subarray(from, from + len));
    }
    t.is(failures, 0);
    holds(packet, GROWN);
    t.true(packets.numSegs(packet) <= 32);
    free(packet);
  }
}

check('packet_test_extend_small', 'a byte at a time', (given) => growBothWays(given, () => 1));

check('packet_test_extend_large', 'in up to sixteen steps', (given) => {
  for (let steps = 1; steps <= 16; steps++) growBothWays(given, () => Math.floor(GROWN.length / steps));
});

check('packet_test_extend_mix', 'in small steps and then large', (given) => {
  growBothWays(given, (step) => GROWN.length / (step === 0 ? 10 : step <= 30 ? 100 : 4));
});

check('packet_test_extend_ref', 'maxLen bounds a packet, and a reference grows alone', (given) => {
  const { t, packets, long, holds, free } = given;
  const room = packets.headroom(long) + packets.tailroom(long);
  t.true(packets.pushHead(long, packets.headroom(long)) && packets.pushTail(long, packets.tailroom(long)));
  t.false(packets.extendTail(long, 1));
  t.false(packets.extendHead(long, 1));
  t.true(packets.truncTail(long, room + 1) && packets.extendHead(long, 1));
  t.is(packets.len(long), LONG_LEN);
  t.true(packets.truncTail(long, 100));
  const bytes = packets.toBytes(long);
  const reference = packets.ref(long, 100);
  t.is(packets.len(reference), LONG_LEN - 200);
  t.true(packets.extendHead(reference, 20));
  packets.copyFromMem(reference, 0, pattern(20));
  holds(reference, join(pattern(20), bytes.subarray(100)));
  free(reference);
  t.false(packets.hasRef(long));
  holds(long, bytes);
});

check('packet_test_align', 'an area becomes contiguous and aligned', ({ t, packets, long, holds }) => {
  t.false(packets.align(long, 0, LONG_LEN));
  t.true(packets.align(long, SEG_LEN - 5, 7));
  t.true(packets.data(long, SEG_LEN - 5).length >= 7);
  holds(long, LONG);
  const offset = packets.segLen(long) - 5;
  t.not(packets.data(long, offset).byteOffset % 32, 0);
  t.true(packets.align(long, offset, 1, 32));
  t.is(packets.data(long, offset).byteOffset % 32, 0);
  holds(long, LONG);
});

check('packet_test_offset', 'a view runs from an offset to the end of its segment', ({ t, packets, short, long }) => {
  for (const offset of [0, 1, LEN - 1]) {
    t.is(packets.data(short, offset).byteOffset, packets.segments(short)[0].byteOffset + offset);
    t.is(packets.data(short, offset).length, LEN - offset);
  }
  t.deepEqual(packets.data(long, SEG_LEN + 3), LONG.subarray(SEG_LEN + 3, 2 * SEG_LEN));
});

check('packet_test_ref', 'static, dynamic and header references', ({ t, pool, packets, short, long, holds, free }) => {
  for (const [packet, bytes] of [
    [short, SHORT],
    [long, LONG],
  ]) {
    for (const kind of ['refStatic', 'ref']) {
      const reference = packets[kind](packet);
      t.is(start(packets, reference), start(packets, packet));
      holds(reference, bytes);
      free(reference);
    }
  }
  const doubled = packets.refPacket(short, 0, packets.copy(short));
  holds(doubled, join(SHORT, SHORT));
  const tripled = packets.ref(short, 0);
  t.true(packets.concat(tripled, doubled));
  holds(tripled, join(SHORT, SHORT, SHORT));
  t.regex(packets.print(tripled), /shared +referencing/);
  free(tripled);

  const headers = [LONG.subarray(0, 16384), LONG.subarray(10, 8202), SHORT.subarray(0, 128), SHORT.subarray(0, 128)];
  const offsets = [0, 5, 64, 64];
  const headed = headers.map((header, i) => packets.refPacket(short, offsets[i], packets.from(pool, header)));
  headed.forEach((each, i) => holds(each, join(headers[i], SHORT.subarray(offsets[i]))));
  t.true(packets.hasRef(short));
  free(...headed);
  t.false(packets.hasRef(short));

  const owner = packets.copy(long);
  const survivors = [0, 5].map((offset) => packets.ref(owner, offset));
  free(owner);
  free(packets.from(pool, new Uint8Array(LONG_LEN)));
  holds(survivors[0], LONG);
  holds(survivors[1], LONG.subarray(5));
  t.true(survivors.every((each) => packets.headroom(each) === 0 && packets.pushHead(each, 0) && !packets.hasRef(each)));
  free(...survivors);
});

check('packet_test_max_pools', 'every possible pool serves', ({ t, odp, packets }) => {
  const count = odp.pool.capabilities.maxPools - 1;
  const pools = Array.from({ length: count }, () => odp.pool.create('', { num: 1, len: 500 }));
  const burst = packets.burst(count);
  pools.forEach((pool, i) => burst.set(i, packets.from(pool, pattern(500, i))));
  t.true(pools.every((pool, i) => packets.pool(burst.get(i)) === pool && odp.event.isPacket(burst.get(i))));
  t.true(pools.every((_, i) => sameBytes(packets.data(burst.get(i)), pattern(500, i))));
  packets.freeBurst(burst, count);
  pools.forEach((pool) => pool.destroy());
});

check('packet_test_user_area', 'of no bytes, one, and the most', ({ t, odp, packets, holds, free }) => {
  for (const userAreaSize of [0, 1, odp.pool.capabilities.maxUserAreaSize]) {
    const packet = packets.from(odp.pool.create('areas', { num: 2, userAreaSize }), SHORT);
    const area = packets.userArea(packet).fill(0xee);
    t.is(area.length, userAreaSize);
    t.deepEqual([odp.event.userArea(packet).byteOffset, odp.event.userFlag(packet)], [area.byteOffset, false]);
    odp.event.setUserFlag(packet, true);
    t.true(packets.userFlag(packet) && odp.event.userFlag(packet));
    holds(packet, SHORT);
    free(packet);
  }
});

function vectorOf(odp, params) {
  const pool = odp.pool.create('vectors', { type: 'packet-vector', num: 1, maxSize: 64, ...params });
  return { vectors: pool, vector: odp.vector.alloc(pool) };
}

check('packet_vector_test_debug', 'a vector prints', ({ t, odp, short }) => {
  const { vector } = vectorOf(odp);
  odp.vector.push(vector, short);
  t.true(odp.event.isValid(vector));
  t.regex(odp.vector.print(vector), new RegExp(`^packet-vector .*size +1\n.*events +${short}$`, 's'));
  odp.vector.free(vector);
});

check('packet_vector_basic_test', 'a vector knows its pool and size', ({ t, odp, pool, packets }) => {
  const { vectors, vector } = vectorOf(odp);
  t.true(odp.event.isValid(vector) && odp.vector.pool(vector) === vectors && odp.event.pool(vector) === vectors);
  t.is(odp.vector.size(vector), 0);
  const burst = packets.burst(10);
  t.is(odp.vector.pushBurst(vector, burst, packets.allocBurst(pool, LEN, burst, 10)), 10);
  t.is(odp.vector.size(vector), 10);
  t.true(odp.event.isValid(vector));
  odp.event.free(vector);
});

check('packet_vector_test_alloc_free', 'only freeing it as an event frees its packets', ({ t, odp, pool, packets }) => {
  const { vectors, vector } = vectorOf(odp);
  const packet = packets.alloc(pool, LEN);
  t.false(odp.vector.userFlag(vector));
  for (const flag of [true, false, true]) {
    odp.vector.setUserFlag(vector, flag);
    t.is(odp.vector.userFlag(vector), flag);
  }
  odp.vector.push(vector, packet);
  odp.vector.free(vector);
  t.true(odp.event.isValid(packet));
  const again = odp.vector.alloc(vectors);
  t.deepEqual([odp.vector.size(again), odp.vector.userFlag(again), odp.vector.alloc(vectors)], [0, false, undefined]);
  odp.vector.push(again, packet);
  odp.event.free(again);
  t.false(odp.event.isValid(packet));
  vectors.destroy();
});

check('packet_vector_test_tbl', 'members can be replaced and removed', ({ t, odp, pool, packets, short, free }) => {
  const { vector } = vectorOf(odp);
  const members = Array.from({ length: 64 }, () => packets.alloc(pool, LEN));
  t.true(members.every((packet) => odp.vector.push(vector, packet)));
  t.false(odp.vector.push(vector, short));
  odp.vector.set(vector, 1, short);
  t.deepEqual([odp.vector.size(vector), odp.vector.get(vector, 1)], [64, short]);
  free(members[0]);
  t.false(odp.event.isValid(vector));
  for (let i = 1; i < 64; i++) odp.vector.set(vector, i - 1, odp.vector.get(vector, i));
  odp.vector.truncate(vector, 63);
  t.true(odp.event.isValid(vector));
  const burst = packets.burst(64);
  t.deepEqual(handlesOf(burst, odp.vector.take(vector, burst)), [short, ...members.slice(2)]);
  free(...members.slice(1));
  odp.event.free(vector);
});

check('packet_vector_test_user_area', 'each vector has its own area and flag', ({ t, odp }) => {
  const params = { num: 10, maxSize: odp.pool.capabilities.maxVectorSize, userAreaSize: 1024 };
  const { vectors, vector } = vectorOf(odp, params);
  const all = [vector, ...Array.from({ length: 9 }, () => odp.vector.alloc(vectors))];
  all.forEach((each, i) => odp.vector.userArea(each).fill(i));
  all.forEach((each, i) => {
    t.true(sameBytes(odp.event.userArea(each), new Uint8Array(1024).fill(i)));
    t.false(odp.event.userFlag(each));
    odp.event.setUserFlag(each, true);
    t.true(odp.vector.userFlag(each) && odp.event.userFlag(each));
    odp.vector.free(each);
  });
});

check('packet_vector_test_event_conversion', 'a vector is an event and comes back', ({ t, odp }) => {
  const { vector } = vectorOf(odp);
  const queue = odp.queue.create('events');
  t.true(queue.enqueue(vector));
  t.is(queue.dequeue(), vector);
  t.is(odp.event.type(vector), 'packet-vector');
  odp.vector.free(vector);
});
