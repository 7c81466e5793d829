import test from 'ava';
import fc from 'fast-check';
import { instance } from '../support/instance.js';
import { pattern, sameBytes, segmentLengths } from '../support/packet-state.js';

test('a 65,535-byte frame lives in segments of 1,536 bytes, and survives a loop port', (t) => {
  const { odp, pool } = instance(t, { pool: { num: 43, len: 1536 } });
  const frame = pattern(65535);
  const burst = odp.packet.burst(1);
  burst.set(0, odp.packet.from(pool, frame));
  t.deepEqual(segmentLengths(odp.packet, burst.get(0)), [...Array(42).fill(1536), 1023]);
  t.is(odp.packet.alloc(pool, 1), undefined);
  const port = odp.pktio.open('loop0', pool);
  port.start();
  t.deepEqual([port.outQueues[0].send(burst, 1), port.inQueues[0].recv(burst, 1)], [1, 1]);
  t.true(sameBytes(odp.packet.toBytes(burst.get(0)), frame));
  odp.packet.free(burst.get(0));
  t.is(pool.stats().inUse, 0);
});

test('numbers are read and written in network order, across segments too', (t) => {
  const { odp, pool } = instance(t, { pool: { num: 2, len: 32 } });
  const packet = odp.packet.from(pool, new Uint8Array(64));
  const model = Buffer.alloc(64);
  for (const size of [1, 2, 4]) {
    for (let offset = 0; offset + size <= 64; offset++) {
      const value = Buffer.from(pattern(size, offset + size)).readUIntBE(0, size);
      odp.packet[`writeU${8 * size}`](packet, offset, value);
      model.writeUIntBE(value, offset, size);
      t.true(odp.packet[`readU${8 * size}`](packet, offset) === value && sameBytes(odp.packet.toBytes(packet), model));
    }
    for (const offset of [65 - size, -1, 0.5, NaN, '1', undefined]) {
      t.throws(() => odp.packet[`readU${8 * size}`](packet, offset), { code: 'BAD_ARGUMENT' });
      t.throws(() => odp.packet[`writeU${8 * size}`](packet, offset, 0), { code: 'BAD_ARGUMENT' });
    }
  }
  odp.packet.free(packet);
});

/** Real packets beside plain arrays. A call that refuses or throws must leave everything as it was. */
class Model {
  entries = [];
  writes = 0;

  constructor(odp, pools) {
    this.packets = odp.packet;
    this.pools = pools;
  }

  add(packet, bytes) {
    if (packet !== undefined) this.entries.push({ packet, bytes });
  }

  forget(entry) {
    this.entries.splice(this.entries.indexOf(entry), 1);
  }

  /** Replaces `removed` bytes of the model with `added` new ones, which are then written to the packet. */
  splice(entry, offset, removed, added) {
    const bytes = pattern(added, ++this.writes);
    this.packets.copyFromMem(entry.packet, offset, bytes);
    entry.bytes = entry.bytes.toSpliced(offset, removed, ...bytes);
  }

  /** Each step gets a packet, another, an offset in the first, a length that fits there, and any length. */
  steps = {
    pushHead: ({ packet }, _, __, ___, len) => this.packets.pushHead(packet, len) && [0, 0, len],
    extendHead: ({ packet }, _, __, ___, len) => this.packets.extendHead(packet, len) && [0, 0, len],
    pullHead: ({ packet }, _, __, ___, len) => this.packets.pullHead(packet, len) && [0, len, 0],
    truncHead: ({ packet }, _, __, ___, len) => this.packets.truncHead(packet, len) && [0, len, 0],
    pushTail: ({ packet, bytes }, _, __, ___, len) => this.packets.pushTail(packet, len) && [bytes.length, 0, len],
    extendTail: ({ packet, bytes }, _, __, ___, len) => this.packets.extendTail(packet, len) && [bytes.length, 0, len],
    pullTail: ({ packet, bytes }, _, __, ___, len) =>
      this.packets.pullTail(packet, len) && [bytes.length - len, len, 0],
    truncTail: ({ packet, bytes }, _, __, span) =>
      this.packets.truncTail(packet, span) && [bytes.length - span, span, 0],
    addData: ({ packet }, _, offset, __, len) => this.packets.addData(packet, offset, len) && [offset, 0, len],
    remData: ({ packet }, _, offset, span) => this.packets.remData(packet, offset, span) && [offset, span, 0],
    write: (_, __, offset, span) => [offset, span, span],
    reset: ({ packet, bytes }, _, __, ___, len) => this.packets.reset(packet, len) && [0, bytes.length, len],
    align: ({ packet }, _, offset, span, len) => {
      if (!this.packets.align(packet, offset, span, 1 << (len % 6))) return;
      const view = this.packets.data(packet, offset);
      if (view.length < span || view.byteOffset % (1 << (len % 6)) !== 0) throw new Error('not aligned');
    },
    move: (entry, other, offset, span) => {
      const len = Math.min(span, other.bytes.length);
      this.packets.copyFromPacket(entry.packet, offset, other.packet, 0, len);
      entry.bytes = entry.bytes.toSpliced(offset, len, ...other.bytes.slice(0, len));
    },
    concat: (entry, other) => {
      if (entry === other || !this.packets.concat(entry.packet, other.packet)) return;
      entry.bytes = entry.bytes.concat(other.bytes);
      this.forget(other);
    },
    split: (entry, _, offset) => {
      const tail = this.packets.split(entry.packet, offset);
      this.add(tail, entry.bytes.slice(offset));
      if (tail !== undefined) entry.bytes = entry.bytes.slice(0, offset);
    },
    refPacket: (entry, other, offset) => {
      if (entry === other || !this.packets.refPacket(entry.packet, offset, other.packet)) return;
      other.bytes = other.bytes.concat(entry.bytes.slice(offset));
    },
    ref: ({ packet, bytes }, _, offset) => this.add(this.packets.ref(packet, offset), bytes.slice(offset)),
    refStatic: ({ packet, bytes }) => this.add(this.packets.refStatic(packet), bytes),
    copy: ({ packet, bytes }, _, __, ___, len) => this.add(this.packets.copy(packet, this.pools[len % 2]), bytes),
    free: (entry) => this.packets.free(entry.packet) ?? this.forget(entry),
  };

  step([name, first, second, at, extent, len]) {
    const { entries, packets } = this;
    if (entries.length < 2) {
      const packet = packets.alloc(this.pools[0], len + 1);
      this.add(packet, []);
      if (packet !== undefined) this.splice(entries.at(-1), 0, 0, len + 1);
      return;
    }
    const entry = entries[first % entries.length];
    const offset = at % entry.bytes.length;
    const span = extent % (entry.bytes.length - offset + 1);
    const isShared = [entry, entries[second % entries.length]].some(({ packet }) => this.isShared(packet));
    let change;
    try {
      change = this.steps[name](entry, entries[second % entries.length], offset, span, len);
      if (name === 'write') return this.splice(entry, ...change);
    } catch (error) {
      if (error.code === 'BAD_STATE' && isShared) return;
      throw error;
    }
    if (change) this.splice(entry, ...change);
  }

  isShared(packet) {
    return this.packets.hasRef(packet) || this.packets.isReferencing(packet);
  }

  get agrees() {
    return this.entries.every(({ packet, bytes }) => {
      const segments = this.packets.segments(packet);
      const isWhole = this.packets.len(packet) === bytes.length && segments.every((segment) => segment.length > 0);
      return isWhole && sameBytes(Buffer.concat(segments), Uint8Array.from(bytes));
    });
  }
}

const agreesWithArrays = test.macro((t, params, checks) => {
  const { odp, pool } = instance(t, { pool: params, checks });
  const pools = [pool, odp.pool.create('other', { num: 20, len: 50, maxLen: 400 })];
  const name = fc.constantFrom(...Object.keys(new Model(odp).steps), 'free', 'free');
  const step = fc.tuple(name, fc.nat(7), fc.nat(7), fc.nat(400), fc.nat(400), fc.oneof(fc.nat(12), fc.nat(150)));
  const property = fc.property(fc.array(step, { minLength: 60, maxLength: 120 }), (steps) => {
    const model = new Model(odp, pools);
    const agreed = steps.every((each) => model.step(each) ?? model.agrees);
    model.entries.forEach(({ packet }) => odp.packet.free(packet));
    return agreed && pools.every((each) => each.stats().inUse === 0);
  });
  t.notThrows(() => fc.assert(property, { seed: 7, numRuns: 150, endOnFailure: true }));
});

const ROOMY = { num: 300, len: 40, headroom: 16, maxLen: 600 };
test('every layout call agrees with a byte array', agreesWithArrays, ROOMY, true);
test('the same without checks or headroom', agreesWithArrays, { ...ROOMY, headroom: 0 }, false);
test('the same in a pool that keeps running out', agreesWithArrays, { ...ROOMY, num: 12 }, false);
