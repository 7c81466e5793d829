// Each call is tried with every argument on every variant of a packet: 200,000 trials, so they use no ava assertion.
import test from 'ava';
import { instance } from '../support/instance.js';
import { DEFAULT_METADATA, fillMetadata, metadataOf, pattern } from '../support/packet-state.js';

const SEGMENT = 10;
const SOURCE = pattern(4096);
const SOURCE_LIST = [...SOURCE];
const PREPARATIONS = [
  [],
  ...['extendHead', 'extendTail', 'truncHead', 'truncTail'].flatMap((call) => [2, 13].map((len) => [call, len])),
];
const MUTABLE = ['plain', 'referencing'];
const ALL_ROLES = [...MUTABLE, 'referenced', 'static'];

/** One to three segments, shared from the start, middle or end of each, and then extended or truncated. */
function variantsOf(roles) {
  const variants = roles.flatMap((role) =>
    [1, 2, 3].flatMap((segments) => {
      const starts = [0, 5, 9, 10, 15, 19, 20, 25, 29].filter((offset) => offset < segments * SEGMENT);
      const offsets = role.startsWith('referenc') ? starts : [0];
      return offsets.flatMap((offset) => PREPARATIONS.map((preparation) => ({ role, segments, offset, preparation })));
    }),
  );
  return variants.map((variant, seed) => ({ ...variant, seed }));
}

const range = (from, to) => Array.from({ length: Math.max(to - from + 1, 0) }, (_, i) => from + i);

function same(a, b) {
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return a.length === b.length;
}

function sameMetadata(a, b) {
  // Spelt out, since a loop over the keys took a fifth of this file's time.
  return (
    a.flags === b.flags &&
    a.input === b.input &&
    a.userValue === b.userValue &&
    a.userFlag === b.userFlag &&
    a.l2Offset === b.l2Offset &&
    a.l3Offset === b.l3Offset &&
    a.l4Offset === b.l4Offset &&
    a.payloadOffset === b.payloadOffset &&
    a.l2Type === b.l2Type &&
    a.l3Type === b.l3Type &&
    a.l4Type === b.l4Type &&
    a.l3Checksum === b.l3Checksum &&
    a.l4Checksum === b.l4Checksum &&
    a.flowHash === b.flowHash &&
    a.timestamp === b.timestamp &&
    a.color === b.color &&
    a.dropEligible === b.dropEligible &&
    a.shaperLenAdjust === b.shaperLenAdjust &&
    a.mark === b.mark &&
    a.lso === b.lso &&
    a.agingNs === b.agingNs &&
    a.completion === b.completion &&
    a.dontFree === b.dontFree &&
    a.protoStats === b.protoStats
  );
}

function must(condition, what) {
  if (!condition) throw new Error(what);
}

/** Makes variants, and checks that working on one leaves the packet that it shares with as it was. */
class Bench {
  trials = 0;
  serial = 0;
  /** Each variant starts with the same metadata every time, so that is read once. */
  known = new Map();

  constructor(t) {
    const params = { num: 30, len: 100, maxLen: 100, userAreaSize: 8 };
    const { odp, pool } = instance(t, { pool: params, checks: false });
    this.packets = odp.packet;
    this.pool = pool;
  }

  /** `addresses` has one for each byte. */
  look(packet, metadata = metadataOf(this.packets, packet)) {
    const { packets } = this;
    const segments = packets.segments(packet);
    const bytes = new Array(packets.len(packet));
    const addresses = new Array(bytes.length);
    let len = 0;
    for (const segment of segments) {
      const { length, byteOffset } = segment;
      must(length > 0, 'a segment is empty');
      for (let i = 0; i < length; i++, len++) {
        bytes[len] = segment[i];
        addresses[len] = byteOffset + i;
      }
    }
    must(len === packets.len(packet) && segments.length === packets.numSegs(packet), 'the lengths disagree');
    const area = packets.userArea(packet);
    return {
      bytes,
      addresses,
      len,
      lengths: segments.map((segment) => segment.length),
      headroom: packets.headroom(packet),
      tailroom: packets.tailroom(packet),
      metadata,
      area: area.byteOffset,
      areaContent: area[0] * 256 + area[7],
    };
  }

  mustBeAsBefore(packet, before) {
    const after = this.lookAfter(packet, before);
    must(same(after.bytes, before.bytes) && same(after.addresses, before.addresses), 'its bytes changed');
    must(same(after.lengths, before.lengths), 'its segments changed');
    must(after.headroom === before.headroom && after.tailroom === before.tailroom, 'its room changed');
  }

  /** Looks again, after a call that must not have touched the metadata. */
  lookAfter(packet, before) {
    const after = this.look(packet);
    must(sameMetadata(after.metadata, before.metadata), 'its metadata changed');
    must(after.area === before.area && after.areaContent === before.areaContent, 'its user area changed');
    return after;
  }

  /** Writes new bytes, and returns them. */
  write(packet, offset, len) {
    const from = (this.serial += 37) % 3000;
    this.packets.copyFromMem(packet, offset, SOURCE.subarray(from, from + len));
    return SOURCE_LIST.slice(from, from + len);
  }

  plain(segments, seed) {
    const { packets, pool } = this;
    const packet = packets.alloc(pool, SEGMENT);
    for (let i = 1; i < segments; i++) packets.concat(packet, packets.alloc(pool, SEGMENT));
    must(
      packets.numSegs(packet) === segments && !packets.hasRef(packet) && !packets.isReferencing(packet),
      'not plain',
    );
    this.write(packet, 0, segments * SEGMENT);
    fillMetadata(packets, packet, seed);
    return packet;
  }

  prepare(packet, [call, len]) {
    if (call === undefined || !this.packets[call](packet, len) || call.startsWith('trunc')) return;
    this.write(packet, call === 'extendHead' ? 0 : this.packets.len(packet) - len, len);
  }

  /** Returns the packet to work on, and the one that it shares with, if any. */
  make({ role, segments, offset, preparation, seed }) {
    const { packets } = this;
    const base = this.plain(segments, seed);
    if (role === 'plain' || role === 'static') {
      this.prepare(base, preparation);
      return role === 'plain' ? [base] : [packets.refStatic(base), base];
    }
    const reference = packets.ref(base, offset);
    fillMetadata(packets, reference, seed + 1);
    this.prepare(reference, preparation);
    return role === 'referencing' ? [reference, base] : [base, reference];
  }

  /** `action` gets a fresh packet of the variant, and returns true if it has given that up. */
  trial(variant, action) {
    const made = this.make(variant);
    const [packet, partner] = made;
    if (!this.known.has(variant))
      this.known.set(
        variant,
        made.map((each) => metadataOf(this.packets, each)),
      );
    const metadata = this.known.get(variant);
    const partnerBefore = partner && this.look(partner, metadata[1]);
    if (action(packet, this.look(packet, metadata[0])) !== true) this.packets.free(packet);
    if (partner) this.mustBeAsBefore(partner, partnerBefore);
    if (partner) this.packets.free(partner);
    this.trials++;
  }
}

/** `argumentsFor(len)` lists what `action` is tried with, on a packet of that length. */
const onVariants = test.macro((t, roles, argumentsFor, action) => {
  const bench = new Bench(t);
  const variants = variantsOf(roles);
  for (const variant of variants) {
    let len;
    bench.trial(variant, (_, before) => void (len = before.len));
    for (const argument of argumentsFor(len)) {
      try {
        bench.trial(variant, (packet, before) => void action(bench, packet, before, argument));
      } catch (cause) {
        throw new Error(`${cause.message}: ${JSON.stringify({ variant, argument })}`, { cause });
      }
    }
  }
  t.true(bench.trials >= 2 * variants.length);
  t.is(bench.pool.stats().inUse, 0);
});

const once = () => [undefined];
const everyOffset = (len) => range(0, len - 1);
const everyLength = (len) => range(1, len + 1);
const spans = (len, fits) =>
  everyOffset(len).flatMap((offset) => range(1, 19).flatMap((size) => (fits(offset, size) ? [[offset, size]] : [])));

function makeReference(bench, packet, before, offset) {
  const { packets } = bench;
  const reference = packets.ref(packet, offset);
  const made = bench.look(reference);
  must(packets.hasRef(packet) && !packets.isReferencing(packet), 'the owner has the wrong role');
  must(!packets.hasRef(reference) && packets.isReferencing(reference), 'the reference has the wrong role');
  must(packets.pool(reference) === bench.pool && made.headroom === 0 && made.tailroom === 0, 'it has room');
  must(sameMetadata(made.metadata, DEFAULT_METADATA), 'it has metadata');
  must(same(made.addresses, before.addresses.slice(offset)), 'it does not share the bytes');
  fillMetadata(packets, reference, 77);
  bench.mustBeAsBefore(packet, before);
  packets.free(reference);
}

test('test_basic_ref_creation: a reference shares the bytes from its offset on', (t) => {
  const bench = new Bench(t);
  for (const { segments, offset } of variantsOf(['referencing']).filter((each) => each.preparation.length === 0)) {
    const packet = bench.plain(segments, 1);
    makeReference(bench, packet, bench.look(packet), offset);
    t.false(bench.packets.hasRef(packet));
    bench.packets.free(packet);
  }
});

test('test_ref: at every offset', onVariants, ['plain', 'referenced'], everyOffset, makeReference);

/** A growth at one end: the old bytes stay where they are, and the room is used if it is enough. */
const grow = (call) => (bench, packet, before, len) => {
  const atHead = call.endsWith('Head');
  const [room, otherRoom] = atHead ? ['headroom', 'tailroom'] : ['tailroom', 'headroom'];
  const fits = len <= before[room];
  must(bench.packets[call](packet, len) === (fits || call.startsWith('extend')), 'the result is wrong');
  if (!fits && call.startsWith('push')) return bench.mustBeAsBefore(packet, before);
  const added = bench.write(packet, atHead ? 0 : before.len, len);
  const after = bench.lookAfter(packet, before);
  must(same(after.bytes, atHead ? added.concat(before.bytes) : before.bytes.concat(added)), 'the bytes are wrong');
  must(same(atHead ? after.addresses.slice(len) : after.addresses.slice(0, -len), before.addresses), 'bytes moved');
  if (!fits) return;
  must(after[room] === before[room] - len && after[otherRoom] === before[otherRoom], 'the room is wrong');
  must(after.lengths.length === before.lengths.length, 'a segment was added');
};

/** The same for a loss. Shared bytes leave no room behind. */
const shrink = (call) => (bench, packet, before, len) => {
  const atHead = call.endsWith('Head');
  const [room, otherRoom] = atHead ? ['headroom', 'tailroom'] : ['tailroom', 'headroom'];
  const isWithinSegment = len < before.lengths.at(atHead ? 0 : -1);
  const fits = call.startsWith('pull') ? isWithinSegment : len < before.len;
  const mayBeShared = bench.packets.isReferencing(packet) && before[room] === 0;
  must(bench.packets[call](packet, len) === fits, 'the result is wrong');
  if (!fits) return bench.mustBeAsBefore(packet, before);
  const after = bench.lookAfter(packet, before);
  const rest = (list) => (atHead ? list.slice(len) : list.slice(0, -len));
  must(same(after.bytes, rest(before.bytes)) && same(after.addresses, rest(before.addresses)), 'the bytes are wrong');
  if (!isWithinSegment) return;
  must(after[room] === before[room] + len || (mayBeShared && after[room] === 0), 'the room is wrong');
  must(after[otherRoom] === before[otherRoom] && after.lengths.length === before.lengths.length, 'the rest changed');
};

test('test_extend_head: by every length', onVariants, MUTABLE, everyLength, grow('extendHead'));
test('test_push_head: by every length', onVariants, MUTABLE, everyLength, grow('pushHead'));
test('test_extend_tail: by every length', onVariants, MUTABLE, everyLength, grow('extendTail'));
test('test_push_tail: by every length', onVariants, MUTABLE, everyLength, grow('pushTail'));
test('test_trunc_head: by every length', onVariants, MUTABLE, everyLength, shrink('truncHead'));
test('test_pull_head: by every length', onVariants, MUTABLE, everyLength, shrink('pullHead'));
test('test_trunc_tail: by every length', onVariants, MUTABLE, everyLength, shrink('truncTail'));
test('test_pull_tail: by every length', onVariants, MUTABLE, everyLength, shrink('pullTail'));

test(
  'test_reset_meta: layout and roles stay',
  onVariants,
  [...MUTABLE, 'referenced'],
  once,
  (bench, packet, before) => {
    const roles = () => [bench.packets.hasRef(packet), bench.packets.isReferencing(packet)];
    const rolesBefore = roles();
    bench.packets.resetMeta(packet);
    bench.mustBeAsBefore(packet, { ...before, metadata: DEFAULT_METADATA });
    must(same(roles(), rolesBefore), 'its role changed');
  },
);

function checkCopy(bench, copy, bytes, metadata) {
  const { packets } = bench;
  const made = bench.look(copy);
  must(same(made.bytes, bytes) && sameMetadata(made.metadata, metadata), 'the copy differs');
  must(!packets.hasRef(copy) && !packets.isReferencing(copy), 'the copy is not plain');
  fillMetadata(packets, copy, 78);
  bench.write(copy, 0, made.len);
  packets.free(copy);
  return made;
}

test('test_copy: a copy is independent', onVariants, ALL_ROLES, once, (bench, packet, before) => {
  const made = checkCopy(bench, bench.packets.copy(packet), before.bytes, before.metadata);
  must(made.areaContent === before.areaContent, 'the user area differs');
  bench.mustBeAsBefore(packet, before);
});

test('test_copy_part: of every span', onVariants, ALL_ROLES, once, (bench, packet, before) => {
  for (const [offset, len] of spans(before.len, (start, size) => start + size <= before.len)) {
    const part = bench.packets.copyPart(packet, offset, len);
    checkCopy(bench, part, before.bytes.slice(offset, offset + len), DEFAULT_METADATA);
  }
  bench.mustBeAsBefore(packet, before);
});

const mutableVariants = variantsOf(MUTABLE);

test(
  'test_concat: of every pair',
  onVariants,
  MUTABLE,
  () => mutableVariants,
  (bench, packet, before, variant) => {
    bench.trial(variant, (source, added) => {
      must(bench.packets.concat(packet, source), 'it failed');
      const after = bench.lookAfter(packet, before);
      must(same(after.bytes, before.bytes.concat(added.bytes)), 'the bytes are wrong');
      must(same(after.addresses, before.addresses.concat(added.addresses)), 'bytes moved');
      return true;
    });
  },
);

test(
  'test_split: at every offset',
  onVariants,
  MUTABLE,
  (len) => range(0, len),
  (bench, packet, before, len) => {
    const tail = bench.packets.split(packet, len);
    must((tail === undefined) === (len === 0 || len === before.len), 'the result is wrong');
    if (tail === undefined) return bench.mustBeAsBefore(packet, before);
    const [front, back] = [bench.lookAfter(packet, before), bench.look(tail)];
    must(same(front.addresses, before.addresses.slice(0, len)), 'bytes moved');
    must(same(front.bytes.concat(back.bytes), before.bytes), 'the bytes are wrong');
    must(sameMetadata(back.metadata, DEFAULT_METADATA), 'the tail has metadata');
    bench.packets.free(tail);
  },
);

const gaps = (len) => spans(len, () => true);
const cuts = (len) => spans(len, (offset, size) => offset + size <= len && size < len);

test('test_add_data: of every span', onVariants, MUTABLE, gaps, (bench, packet, before, [offset, len]) => {
  must(bench.packets.addData(packet, offset, len), 'it failed');
  const added = bench.write(packet, offset, len);
  must(same(bench.lookAfter(packet, before).bytes, before.bytes.toSpliced(offset, 0, ...added)), 'the bytes are wrong');
});

test('test_rem_data: of every span', onVariants, MUTABLE, cuts, (bench, packet, before, [offset, len]) => {
  must(bench.packets.remData(packet, offset, len), 'it failed');
  must(same(bench.lookAfter(packet, before).bytes, before.bytes.toSpliced(offset, len)), 'the bytes are wrong');
});

function areas(len) {
  const offsets = new Set([0, 1, 5, 10, 11, 17].map((offset) => (offset < len ? offset : Math.max(len - 2, 0))));
  return [...offsets].flatMap((offset) => {
    const sizes = new Set([0, 1, 2, 5, 15, 100].map((size) => Math.min(size, len - offset)));
    return [...sizes].flatMap((size) => [1, 2, 4, 8].map((align) => [offset, size, align]));
  });
}

test('test_align: private and shared areas', onVariants, MUTABLE, areas, (bench, packet, before, area) => {
  const [offset, len, align] = area;
  must(bench.packets.align(packet, offset, len, align), 'it failed');
  must(same(bench.lookAfter(packet, before).bytes, before.bytes), 'the bytes are wrong');
  const view = bench.packets.data(packet, offset);
  must(view.length >= len && view.byteOffset % align === 0, 'the area is not aligned');
});
