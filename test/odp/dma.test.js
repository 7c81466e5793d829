import test from 'ava';
import { instance } from '../support/instance.js';
import { pattern } from '../support/packet-state.js';

function setUp(t) {
  const { odp, pool } = instance(t, { pool: { num: 4, len: 100, maxLen: 400 } });
  const dma = odp.dma.create('dma', { completions: ['sync', 'poll', 'event'] });
  return { odp, pool, dma, packets: odp.packet, source: [pattern(100)], target: [new Uint8Array(100)] };
}

test('a wrong transfer is named, and changes nothing', (t) => {
  const { odp, pool, dma, packets, source, target } = setUp(t);
  const packet = packets.from(pool, pattern(100));
  const reference = packets.ref(packet);
  const [bytes] = target;
  const allocate = { pool, lens: [100] };
  const cases = [
    [{ source, target: [bytes.subarray(1)] }, /target must be 100 bytes, as its source, got 99/],
    [{ source: [{ packet }], target: [{ allocated: 0, len: 99 }], allocate, freeSource: true }, /must be 100 bytes/],
    [{ source: [bytes.subarray(0, 50)], target: [bytes.subarray(49, 99)] }, /must not overlap/],
    [{ source: [bytes.subarray(49, 99)], target: [bytes.subarray(0, 50)] }, /must not overlap/],
    [{ source, target: [bytes.subarray(0, 50), bytes.subarray(49, 99)] }, /must not overlap/],
    [{ source: [], target }, /number of source segments/],
    [{ source: source[0], target }, /must be a list of segments/],
    [{ source: [new Uint8Array(0)], target }, /length of a source segment/],
    [{ source: [{ packet, offset: 1, len: 100 }], target }, /outside the packet/],
    [{ source: [{ packet, length: 1 }], target }, /unknown key "length"/],
    [{ source, target: [{ packet: reference }] }, /shared bytes are read-only/],
    [{ source, target: [{ allocated: 1 }], allocate }, /^allocated must be/],
    [{ source, target: [{ allocated: 0 }], allocate: { pool, lens: [401] } }, /a length to allocate/],
    [{ source, target, completion: {} }, /unknown key "completion"/],
  ];
  for (const [transfer, message] of cases) t.throws(() => dma.transfer(transfer), { name: 'OdpError', message });
  t.throws(() => dma.start({ source, target }), { message: /not created with the completion mode none/ });
  t.throws(() => odp.dma.create('dma', { completions: [] }), { code: 'BAD_ARGUMENT' });
  t.deepEqual([bytes, pool.stats().inUse], [new Uint8Array(100), 2]);
  [packet, reference].forEach((each) => packets.free(each));
});

test('one source may be read twice', (t) => {
  const { dma, source } = setUp(t);
  const target = new Uint8Array(200);
  dma.transfer({ source: [...source, ...source], target: [target] });
  t.deepEqual(target, Uint8Array.of(...source[0], ...source[0]));
});

test('an empty pool makes the session busy, and keeps the source', (t) => {
  const { pool, dma, packets } = setUp(t);
  const packet = packets.from(pool, pattern(100));
  const taking = (lens, freeSource) => ({
    source: [{ packet }],
    target: [{ allocated: 0 }],
    allocate: { pool, lens },
    freeSource,
  });
  const results = dma.transferAll([taking([100], false), taking([100, 200], true), taking([100], false)]);
  t.deepEqual([results.length, pool.stats().inUse], [1, 2]);
  [packet, ...results[0].packets].forEach((each) => packets.free(each));
});

test('a transfer id gives each result once, and is guarded in between', (t) => {
  const { dma, source, target } = setUp(t);
  const id = dma.allocId();
  for (const userValue of [1, 2]) {
    t.is(dma.done(id), undefined);
    t.true(dma.start({ source, target, completion: { id }, userValue }));
    t.throws(() => dma.start({ source, target, completion: { id } }), { message: /in use until done/ });
    t.throws(() => dma.freeId(id), { code: 'BAD_STATE' });
    t.deepEqual(dma.done(id), { userValue, packets: [] });
  }
  t.throws(() => dma.destroy(), { code: 'IN_USE' });
  dma.freeId(id);
  t.throws(() => dma.done(id), { code: 'BAD_HANDLE' });
  dma.destroy();
  t.throws(() => dma.allocId(), { message: /was destroyed/ });
});

test('a full queue loses no completion, and none overtakes those that wait', (t) => {
  const { odp, dma, source, target } = setUp(t);
  const events = odp.pool.create('completions', { type: 'dma-completion', num: 100 });
  const queue = odp.queue.create('completions', { size: 32 });
  const sent = Array.from({ length: 100 }, (_, i) => i);
  const received = [];
  const receive = (event) => {
    received.push(odp.dma.completion.result(event).userValue);
    odp.event.free(event);
  };
  for (const userValue of sent) {
    if (userValue === 50) receive(queue.dequeue());
    dma.start({ source, target, userValue, completion: { event: odp.dma.completion.alloc(events), queue } });
  }
  for (let event; (event = queue.dequeue());) receive(event);
  t.deepEqual(received, sent);
});
