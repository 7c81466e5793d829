import test from 'ava';
import { startThreads } from 'odp-emu';
import { instance, receiveFrames } from '../support/instance.js';
import { fillMetadata, metadataOf, pattern } from '../support/packet-state.js';

const FRAME = pattern(150);

function setUp(t, options) {
  const { odp, pool } = instance(t, { pool: { num: 64, len: 100, userAreaSize: 4 }, ...options });
  return { odp, pool, packets: odp.packet, owner: odp.packet.from(pool, FRAME) };
}

const WRITES = {
  writeU8: [0, 1],
  writeU32: [98, 1],
  copyFromMem: [149, Uint8Array.of(1)],
};
const RESHAPES = {
  ...Object.fromEntries(
    ['push', 'pull', 'extend', 'trunc'].flatMap((verb) => [
      [`${verb}Head`, [1]],
      [`${verb}Tail`, [1]],
    ]),
  ),
  ...{ addData: [1, 1], remData: [1, 1], align: [1, 1, 8], split: [1], reset: [1] },
};

function refusesAll(t, packets, packet, calls, message) {
  for (const [call, args] of Object.entries(calls)) {
    t.throws(() => packets[call](packet, ...args), { code: 'BAD_STATE', message }, call);
  }
}

for (const checks of [true, false]) {
  test(`each rule of sharing is named when it is broken (checks ${checks})`, (t) => {
    const { packets, owner } = setUp(t, { checks });
    const reference = packets.ref(owner);
    refusesAll(t, packets, owner, { ...WRITES, ...RESHAPES, refStatic: [] }, /is referenced: its bytes and layout/);
    refusesAll(t, packets, reference, { ...WRITES, ref: [], refStatic: [], reset: [1] }, /references another packet/);
    packets.setUserValue(owner, 1);
    packets.free(reference);
    const twin = packets.refStatic(owner);
    const metadata = { setUserValue: [2], setFlowHash: [1], setHas: ['udp', true], setTimestamp: [1n], resetMeta: [] };
    for (const packet of [owner, twin]) {
      refusesAll(t, packets, packet, { ...WRITES, ...RESHAPES, ...metadata, ref: [] }, /has static references/);
      t.deepEqual(packets.toBytes(packet), FRAME);
    }
    [owner, twin].forEach((packet) => packets.free(packet));
  });
}

test('a static reference has its own handle, and all else in common', (t) => {
  const { packets, owner } = setUp(t);
  fillMetadata(packets, owner, 3);
  const twin = packets.refStatic(owner);
  const look = (packet) => [
    metadataOf(packets, packet),
    packets.userArea(packet),
    packets.headroom(packet),
    packets.tailroom(packet),
  ];
  t.not(twin, owner);
  t.deepEqual(look(twin), look(owner));
  t.deepEqual([packets.hasRef(owner), packets.hasRef(twin), packets.isReferencing(twin)], [true, true, false]);
  packets.free(twin);
  t.throws(() => packets.free(twin), { code: 'BAD_HANDLE' });
  packets.free(owner);
});

for (const survivor of [0, 1, 2]) {
  test(`the last of three static references is a plain packet again: number ${survivor}`, (t) => {
    const { pool, packets, owner } = setUp(t);
    const second = packets.refStatic(owner);
    const all = [owner, second, packets.refStatic(second)];
    const [last] = all.splice(survivor, 1);
    const view = packets.data(last);
    for (const packet of all) {
      t.true(packets.hasRef(last));
      packets.free(packet);
    }
    t.false(packets.hasRef(last));
    packets.writeU8(last, 0, 0x77);
    t.true(view[0] === 0x77 && packets.pushHead(last, 128) && packets.pushTail(last, 50));
    t.deepEqual(packets.toBytes(last).subarray(129, 278), FRAME.subarray(1));
    t.is(pool.stats().inUse, 2);
    packets.free(last);
  });
}

test('shared bytes stay out of the pool until their last holder goes, and leak reports count handles', (t) => {
  const { pool, packets, owner } = setUp(t);
  const reference = packets.ref(owner, 120);
  packets.free(owner);
  t.throws(() => packets.len(owner), { message: /already freed/ });
  t.is(pool.stats().inUse, 3);
  t.throws(() => pool.destroy(), { message: /1 packet is still out/ });
  t.true(packets.extendHead(reference, 4) && packets.truncTail(reference, 30));
  t.deepEqual([packets.isReferencing(reference), pool.stats().inUse], [false, 1]);
  packets.free(reference);
});

test('checked mode notices shared bytes that were written through a view', (t) => {
  const { packets, owner } = setUp(t);
  const reference = packets.ref(owner, 10);
  packets.data(reference)[0]++;
  packets.data(owner)[10]--;
  packets.data(reference, 120)[0]++;
  const message = /^shared bytes are read-only, but those allocated at .*references\.test\.js.* were written$/;
  t.throws(() => packets.free(reference), { code: 'CORRUPT', message });
  [reference, owner].forEach((packet) => packets.free(packet));
});

test('a loop port delivers a private copy of what is shared', (t) => {
  const { odp, pool, packets, owner } = setUp(t);
  const port = odp.pktio.open('loop0', pool);
  const burst = packets.burst(2);
  port.start();
  burst.set(0, packets.refPacket(owner, 100, packets.from(pool, pattern(14, 1))));
  burst.set(1, packets.ref(owner));
  t.is(port.outQueues[0].send(burst, 2), 2);
  t.deepEqual(receiveFrames(odp, port), [Uint8Array.of(...pattern(14, 1), ...FRAME.subarray(100)), FRAME]);
  t.false(packets.hasRef(owner));
  packets.free(owner);
});

test('threads make and free references to the same packets, and each is freed exactly once', async (t) => {
  const { odp, pool } = instance(t, { clock: 'real', checks: false, pool: { num: 4096, len: 100 } });
  const owners = Array.from({ length: 300 }, () => odp.packet.from(pool, FRAME));
  const given = [owners, owners.map((owner) => odp.packet.refStatic(owner))];
  const threads = startThreads(odp, 2);
  const work = new URL('../support/pool-threads.js', import.meta.url);
  t.deepEqual(await threads.run(work, 'churnReferences', { given, rounds: 200 }), Array(2).fill(60_000 * FRAME[100]));
  await threads.close();
  t.is(pool.stats().inUse, 0);
});
