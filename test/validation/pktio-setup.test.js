// ODP's pktio cases about opening and configuring a port.
import { MS, onEveryLink, onEveryPort, uniqueFrames } from '../support/port-rigs.js';

const BAD_ARGUMENT = { code: 'BAD_ARGUMENT' };
const CLOSED = { code: 'BAD_STATE', message: /is closed/ };
const hash = { ipv4Udp: true };

const DEFAULT_CONFIG = {
  parser: 'all',
  verifyChecksums: {},
  dropErrors: {},
  inTimestamps: false,
  insertChecksums: {},
  outTimestamps: false,
  aging: false,
  protoStats: false,
  completionEvents: false,
  completionIds: 0,
  lso: false,
  pauseRx: 'off',
  pauseTx: 'off',
};

onEveryPort('pktio_test_default_values', (t, bench) => {
  const direct = bench.open();
  t.like(direct.info(), { inMode: 'direct', outMode: 'direct' });
  t.deepEqual([direct.inQueues.length, direct.outQueues.length], [1, 1]);
  t.deepEqual(direct.config(), DEFAULT_CONFIG);
  t.regex(direct.print(), /spread by +nothing\n/);
  direct.close();

  const [queue, ...others] = bench.open({ inMode: 'sched' }).inEventQueues;
  const ordinary = bench.odp.queue.create('ordinary', { type: 'sched' });
  t.deepEqual(others, []);
  t.like(queue.params, {
    enqueueMode: 'multi',
    priority: 3,
    sync: 'parallel',
    lockCount: 0,
    order: 'keep',
    lockFree: false,
  });
  t.is(queue.params.group, ordinary.params.group);
  t.deepEqual([queue.context, queue.aggregators], [undefined, []]);
});

onEveryPort('pktio_test_open', (t, bench) => {
  for (let round = 0; round < 2; round++) {
    const pktio = bench.open({ inMode: 'sched' });
    t.not(pktio.toU64(), 0n);
    pktio.close();
  }
  t.throws(() => bench.open({ name: 'nothere', inMode: 'sched' }), { code: 'NOT_FOUND' });
});

onEveryPort('pktio_test_lookup', (t, bench) => {
  const pktio = bench.open({ inMode: 'sched' });
  t.is(bench.odp.pktio.lookup(bench.names[0]), pktio);
  t.throws(() => bench.open({ inMode: 'sched' }), { code: 'IN_USE' });
  pktio.close();
  t.is(bench.odp.pktio.lookup(bench.names[0]), undefined);
});

onEveryPort('pktio_test_index', (t, bench) => {
  const { maxPorts } = bench.odp.pktio;
  const indexes = [bench.open({ inMode: 'sched' }).index, bench.open({ name: 'null:other' }).index];
  t.not(indexes[0], indexes[1]);
  t.true(indexes.every((index) => Number.isInteger(index) && index >= 0 && index < maxPorts));
  t.true(maxPorts <= 1025);
});

onEveryPort('pktio_test_print', (t, bench) => {
  for (const name of bench.names) {
    const pktio = bench.open({ name, inMode: 'queue' });
    for (const fact of [name, pktio.mac(), 'queue, 1 of', 'stopped']) t.true(pktio.print().includes(fact), fact);
  }
});

onEveryPort('pktio_test_pktio_config', (t, bench) => {
  const pktio = bench.open();
  const everyChecksum = { ipv4: true, udp: true, tcp: true, sctp: true };
  const everything = {
    ...Object.fromEntries(Object.keys(DEFAULT_CONFIG).map((key) => [key, true])),
    parser: 'all',
    verifyChecksums: everyChecksum,
    dropErrors: { ...everyChecksum, ipv6: true },
    insertChecksums: everyChecksum,
    completionIds: pktio.capabilities().maxCompletionIds,
    pauseRx: 'pfc',
    pauseTx: 'pause',
  };
  for (const [given, inForce] of [
    [everything, everything],
    [undefined, DEFAULT_CONFIG],
    [DEFAULT_CONFIG, DEFAULT_CONFIG],
  ]) {
    pktio.configure(given);
    t.deepEqual(pktio.config(), inForce);
  }
  t.is(pktio.capabilities().loopsBack ?? false, pktio.info().driver === 'loop');
  t.throws(() => pktio.configure({ inboundIpsec: true }), BAD_ARGUMENT);
});

onEveryPort('pktio_test_info', (t, bench) => {
  for (const name of bench.names) {
    const pktio = bench.open({ name, inMode: 'queue' });
    const { pool, ...rest } = pktio.info();
    t.is(pool, bench.pool);
    t.deepEqual(rest, { name, driver: /^[a-z]+/.exec(name)[0], inMode: 'queue', outMode: 'direct' });
    pktio.close();
    t.throws(() => pktio.info(), CLOSED);
  }
});

onEveryPort('pktio_test_link_info', (t, bench) => {
  for (const name of bench.names) {
    const pktio = bench.open({ name, inMode: 'queue' });
    const link = pktio.linkInfo();
    t.like(link, { duplex: 'full', autonegotiation: false, media: 'virtual', pauseRx: 'off', pauseTx: 'off' });
    t.true(['up', 'down'].includes(link.status));
    t.is(link.status, pktio.linkStatus());
    pktio.close();
    t.throws(() => pktio.linkInfo(), CLOSED);
  }
});

/** Configures the most queues, then one, then too many. `visible` has them, and `hidden` is the other mode's list. */
function checkQueueCounts(t, pktio, { configure, most, visible, hidden, params = {}, paramsOfOne = params }) {
  t.true(most > 0);
  pktio[configure]({ ...params, num: most });
  t.deepEqual([pktio[visible].length, pktio[hidden].length], [most, 0]);
  pktio[configure]({ ...paramsOfOne, num: 1 });
  t.throws(() => pktio[configure]({ ...params, num: most + 1 }), BAD_ARGUMENT);
  t.is(pktio[visible].length, 1);
  pktio.close();
  t.throws(() => pktio[configure](params), CLOSED);
  t.throws(() => pktio.capabilities(), CLOSED);
}

const directInput = { configure: 'configureInput', visible: 'inQueues', hidden: 'inEventQueues' };

onEveryPort('pktio_test_pktin_queue_config_direct', (t, bench) => {
  const pktio = bench.open();
  checkQueueCounts(t, pktio, { ...directInput, most: pktio.capabilities().maxInputQueues, params: { hash } });
});

onEveryPort('pktio_test_pktin_queue_config_sched', (t, bench) => {
  const pktio = bench.open({ inMode: 'sched' });
  checkQueueCounts(t, pktio, {
    configure: 'configureInput',
    visible: 'inEventQueues',
    hidden: 'inQueues',
    most: pktio.capabilities().maxInputQueues,
    params: { hash, queue: { sync: 'atomic' } },
  });
});

onEveryPort('pktio_test_pktin_queue_config_multi_sched', (t, bench) => {
  const pktio = bench.open({ inMode: 'sched' });
  const num = pktio.capabilities().maxInputQueues;
  const choices = [bench.odp.scheduler.createGroup('own'), pktio.inEventQueues[0].params.group];
  const groups = Array.from({ length: num }, (_, i) => choices[i % 2]);
  pktio.configureInput({ num, queue: { sync: 'atomic', group: choices[1] }, groups });
  t.deepEqual(
    pktio.inEventQueues.map(({ params }) => [params.sync, params.group.name]),
    groups.map(({ name }) => ['atomic', name]),
  );
});

onEveryPort('pktio_test_pktin_queue_config_queue', (t, bench) => {
  const pktio = bench.open();
  const { maxInputQueues: most, maxInputQueueSize: size } = pktio.capabilities();
  t.throws(() => pktio.configureInput({ size: size + 1 }), BAD_ARGUMENT);
  checkQueueCounts(t, pktio, { ...directInput, most, params: { hash, size }, paramsOfOne: { size: 1 } });
});

onEveryPort('pktio_test_pktout_queue_config', (t, bench) => {
  const pktio = bench.open();
  const { maxOutputQueues: most, maxOutputQueueSize: size } = pktio.capabilities();
  const output = { configure: 'configureOutput', visible: 'outQueues', hidden: 'outEventQueues' };
  t.throws(() => pktio.configureOutput({ size: size + 1 }), BAD_ARGUMENT);
  checkQueueCounts(t, pktio, { ...output, most, params: { size }, paramsOfOne: { size: 1 } });
});

onEveryPort('pktio_test_maxlen', (t, bench) => {
  const pktio = bench.open({ inMode: 'sched' });
  const { min, max } = pktio.capabilities().maxLen;
  t.true(min > 0 && min <= pktio.maxLen() && pktio.maxLen() <= max);
});

onEveryLink('pktio_test_maxlen_set', (t, bench) => {
  const pktio = bench.open();
  const { min, max } = pktio.capabilities().maxLen;
  t.true(min < max);
  for (const maxLen of [min, max, pktio.maxLen()]) {
    pktio.setMaxLen(maxLen);
    t.is(pktio.maxLen(), maxLen);
  }
  for (const maxLen of [min - 1, max + 1]) t.throws(() => pktio.setMaxLen(maxLen), BAD_ARGUMENT);
});

onEveryPort('pktio_test_promisc', (t, bench) => {
  const pktio = bench.open({ inMode: 'sched' });
  t.is(typeof pktio.promiscuous(), 'boolean');
  if (!pktio.capabilities().setPromiscuous) return t.throws(() => pktio.setPromiscuous(true), { code: 'UNSUPPORTED' });
  // Unlike ODP's, a pcap port admits every frame until it is told otherwise.
  t.is(pktio.promiscuous(), pktio.info().driver === 'pcap');
  for (const on of [true, false]) {
    pktio.setPromiscuous(on);
    t.is(pktio.promiscuous(), on);
  }
});

onEveryPort('pktio_test_mac', (t, bench) => {
  const pktio = bench.open({ inMode: 'sched' });
  t.regex(pktio.mac(), /^([\da-f]{2}:){5}[\da-f]{2}$/);
  if (!pktio.capabilities().setMac) return t.throws(() => pktio.setMac('a0:b0:c0:d0:e0:f0'), { code: 'UNSUPPORTED' });
  t.throws(() => pktio.setMac('a0:b0'), BAD_ARGUMENT);
  pktio.setMac('A0:B0:C0:D0:E0:F0');
  t.is(pktio.mac(), 'a0:b0:c0:d0:e0:f0');
});

onEveryLink('pktio_test_start_stop', (t, bench) => {
  const { scheduler, event } = bench.odp;
  const beforeStart = (pktio) => t.throws(() => pktio.stop(), { code: 'BAD_STATE' });
  const link = bench.connect({ inMode: 'sched', beforeStart });
  t.throws(() => link.tx.start(), { code: 'BAD_STATE' });
  if (link.rx !== link.tx) {
    link.rx.stop();
    link.send(bench.packets(uniqueFrames(100)));
    t.is(scheduler.schedule(20 * MS), undefined);
    link.rx.start();
    bench.waitForLink(link.rx);
    for (let late; (late = scheduler.schedule(20 * MS));) event.free(late);
  }
  const frames = uniqueFrames(100);
  link.send(bench.packets(frames));
  link.expect(frames);
  link.close();
  t.is(scheduler.schedule(MS), undefined);
});

for (const [name, modes, queues] of [
  ['pktio_test_recv_on_wonly', { inMode: 'disabled' }, [0, 1]],
  ['pktio_test_send_on_ronly', { outMode: 'disabled' }, [1, 0]],
]) {
  onEveryPort(name, (t, bench) => {
    const pktio = bench.open(modes);
    const { inQueues, inEventQueues, outQueues, outEventQueues } = pktio;
    t.deepEqual([inQueues.length + inEventQueues.length, outQueues.length + outEventQueues.length], queues);
    pktio.start();
    bench.waitForLink(pktio);
    pktio.stop();
    pktio.close();
  });
}

for (const inMode of ['queue', 'sched']) {
  onEveryPort(`pktio_test_pktv_pktin_queue_config_${inMode}`, (t, bench) => {
    const most = bench.odp.pool.capabilities.maxVectorSize;
    const pool = bench.odp.pool.create('vectors', { type: 'packet-vector', num: 8, maxSize: most });
    for (const name of bench.names) {
      const pktio = bench.open({ name, inMode });
      const num = pktio.capabilities().maxInputQueues;
      const configure = (maxSize) => pktio.configureInput({ num, hash, vector: { pool, maxSize } });
      for (const maxSize of [1, most, most - 1]) configure(maxSize);
      for (const maxSize of [0, most + 1]) t.throws(() => configure(maxSize), BAD_ARGUMENT);
      t.is(pktio.inEventQueues.length, num);
    }
  });

  onEveryPort(`pktio_test_evv_pktin_queue_config_${inMode}`, (t, bench) => {
    const { maxPerQueue, minSize, maxSize, maxTimeoutNs } = bench.odp.queue.capabilities.aggregators;
    const pool = bench.odp.pool.create('vectors', { type: 'event-vector', num: 8, maxSize });
    const pktio = bench.open({ inMode });
    const types = ['buffer', 'packet', 'timeout', 'tx-completion', 'dma-completion'].map((type) => ({ type }));
    for (const first of [{}, { maxSize }, { timeoutNs: maxTimeoutNs }, ...types]) {
      // Every queue with every aggregator once, since that is a thousand queues.
      const num = Math.min(
        pktio.capabilities().maxInputQueues,
        bench.rig.isExhaustive && Object.keys(first).length === 0 ? Infinity : 2,
      );
      const aggregators = Array.from({ length: maxPerQueue }, (_, i) => ({
        pool,
        maxSize: minSize,
        ...(i === 0 && first),
      }));
      pktio.configureInput({ num, hash, queue: { aggregators, size: 32 } });
      t.is(pktio.inEventQueues.length, num);
      t.like(pktio.inEventQueues[0], {
        type: inMode === 'sched' ? 'sched' : 'plain',
        aggregators: { length: maxPerQueue },
      });
      t.like(pktio.inEventQueues[0].aggregators[0].config, { maxSize: minSize, ...first });
    }
  });
}
