import test from 'ava';
import { buildFrame } from 'odp-emu';
import { Rig } from '../support/classifier.js';
import { instance } from '../support/instance.js';

const range = (length) => Array.from({ length }, (_, i) => i);
const udp = (ports, ip) => buildFrame().ipv4(ip).udp(ports).payload(18).toBytes();
const ALL_FIELDS = { ipv4: true, ipv4Udp: true, ipv4Tcp: true, ipv6: true, ipv6Udp: true, ipv6Tcp: true };

/** An instance, and what a plain class needs. */
function basics(t) {
  const { odp, pool } = instance(t, { pool: { num: 32 } });
  const queue = odp.queue.create('queue', { type: 'sched' });
  return { odp, pool, queue, classifier: odp.classifier, ...odp.classifier.capabilities };
}

function destroyAll(t, classifier) {
  for (const each of [...classifier.rules(), ...classifier.classes()]) each.destroy();
  t.deepEqual([classifier.rules(), classifier.classes()], [[], []]);
}

test('cls_default_values', (t) => {
  const rig = new Rig(t);
  const from = rig.classifier.createClass('plain', { queue: rig.odp.queue.create('plain', { type: 'sched' }) });
  t.deepEqual(from.params, { action: 'enqueue', stats: false, numQueues: 1, enqueueProfile: 'none' });
  t.is(from.pool, undefined);
  const { mark, priority } = rig.classifier.createRule({ from, to: rig.addClass('to'), match: { udpDport: 7 } });
  t.deepEqual({ mark, priority }, { mark: 0, priority: 0 });
  rig.classifier.setDefaultClass(rig.pktio, from);
  // It comes as a packet and not in a vector, and a plain value is no range.
  rig.expect(udp({ dstPort: 8 }), 'plain', { pool: 'packets' });
});

test('cls_create_cos', (t) => {
  const { classifier, queue, pool } = basics(t);
  const made = classifier.createClass('', { queue, pool });
  t.not(made.toU64(), 0n);
  t.deepEqual(classifier.classes(), [made]);
});

test('cls_create_cos_multi', (t) => {
  const { classifier, maxClasses } = basics(t);
  for (const [count, names] of [
    [1, []],
    [maxClasses, [undefined, 'aaa', undefined, 'bbb']],
    [maxClasses, []],
  ]) {
    const made = classifier.createClasses(range(count).map((i) => ({ name: names[i], action: 'drop' })));
    t.is(
      made.map(({ name }) => name).join(),
      range(count)
        .map((i) => names[i])
        .join(),
    );
    destroyAll(t, classifier);
  }
});

for (const [title, stats] of Object.entries({ cls_create_cos_max: false, cls_create_cos_max_stats: true })) {
  test(title, (t) => {
    const { classifier, maxClasses } = basics(t);
    const create = () => classifier.createClass('', { action: 'drop', stats });
    t.is(new Set(range(maxClasses).map(() => create().toU64())).size, maxClasses);
    t.throws(create, { code: 'EXHAUSTED' });
    destroyAll(t, classifier);
  });
}

test('cls_destroy_cos', (t) => {
  const { classifier, queue, pool } = basics(t);
  const made = classifier.createClass('named', { queue, pool });
  t.is(classifier.lookup('named'), made);
  made.destroy();
  t.is(classifier.lookup('named'), undefined);
  t.throws(() => made.destroy(), { code: 'BAD_STATE' });
});

test('cls_create_pmr_match', (t) => {
  const rig = new Rig(t);
  const match = { udpDport: { value: 1024, mask: 0xffff } };
  const rule = rig.classifier.createRule({ from: rig.addDefault(), to: rig.addClass('to'), match });
  t.not(rule.toU64(), 0n);
  rig.expect(udp({ dstPort: 1024 }), 'to');
  rule.destroy();
  rig.expect(udp({ dstPort: 1024 }), 'default');
  t.throws(() => rule.destroy(), { code: 'BAD_STATE' });
});

/** The most classes, and many rules from the first to the others. */
function manyRules(t, action, limit, create) {
  const rig = new Rig(t);
  const { odp, classifier, pktio } = rig;
  const count = limit(classifier.capabilities);
  const [from, ...others] = range(classifier.capabilities.maxClasses).map((i) => {
    const queue = action === 'drop' ? undefined : odp.queue.create(`queue-${i}`, { type: 'sched', size: 4 });
    return classifier.createClass('', { action, queue, stats: true });
  });
  classifier.setDefaultClass(pktio, from);
  const rules = create(
    classifier,
    range(count).map((i) => ({ from, to: others[i % others.length], match: { udpDport: 1024 + i } })),
  );
  t.is(classifier.rules().length, count);
  rig.send(udp({ dstPort: 1024 + count - 1 }));
  t.is(rig.received().length, action === 'drop' ? 0 : 1);
  t.is(rules.at(-1).to.stats().packets, 1);
  classifier.setDefaultClass(pktio, undefined);
  destroyAll(t, classifier);
}

test('cls_create_pmr_multi', (t) => {
  manyRules(
    t,
    'drop',
    ({ maxClasses }) => maxClasses - 1,
    (classifier, rules) => classifier.createRules(rules),
  );
});

for (const action of ['drop', 'enqueue']) {
  test(`cls_max_pmr_from_default_${action}`, (t) => {
    manyRules(
      t,
      action,
      ({ maxRules }) => maxRules,
      (classifier, rules) => rules.map((rule) => classifier.createRule(rule)),
    );
  });
}

test('cls_cos_set_queue', (t) => {
  const { odp, classifier, queue, pool } = basics(t);
  const made = classifier.createClass('class', { queue, pool });
  const other = odp.queue.create('other', { type: 'sched' });
  made.setQueue(other);
  t.is(made.queue, other);
  t.is(made.params.numQueues, 1);
  t.true(made.queues.length === 1 && made.queues[0] === other);
});

test('cls_cos_set_pool', (t) => {
  const { odp, classifier, queue, pool } = basics(t);
  const made = classifier.createClass('class', { queue, pool });
  const other = odp.pool.create('other', { num: 8 });
  made.setPool(other);
  t.is(made.pool, other);
});

test('cls_pmr_composite_create', (t) => {
  const rig = new Rig(t);
  const match = range(rig.classifier.capabilities.maxTermsPerRule).map(() => ({ tcpDport: 1024 }));
  const rule = rig.classifier.createRule({ from: rig.addDefault(), to: rig.addClass('to'), match });
  t.not(rule.toU64(), 0n);
  t.regex(rig.classifier.print(), /default -> to: tcpDport 1024 and tcpDport 1024/);
  rig.expect(buildFrame().ipv4().tcp({ dstPort: 1024 }).toBytes(), 'to');
  rule.destroy();
});

test('cls_create_cos_with_hash_queues', (t) => {
  const { odp, classifier, pool, maxHashQueues } = basics(t);
  const made = classifier.createClass('', { numQueues: maxHashQueues, hash: ALL_FIELDS, pool });
  t.is(new Set(made.queues.filter(({ type }) => type === 'sched')).size, maxHashQueues);
  made.destroy();
  t.is(odp.queue.all().length, 1);
});

test('cls_hash_result_single_queue', (t) => {
  const { odp, classifier, queue, pool } = basics(t);
  const packet = odp.packet.from(pool, udp());
  t.is(classifier.createClass('', { queue, pool }).queueOf(packet), queue);
  odp.packet.free(packet);
});

test('cls_hash_result_many_queues', (t) => {
  const rig = new Rig(t);
  const { odp, classifier, pool } = rig;
  const made = classifier.createClass('rss', { numQueues: classifier.capabilities.maxHashQueues, hash: ALL_FIELDS });
  classifier.setDefaultClass(rig.pktio, made);
  const names = range(40).map((srcPort) => {
    const packet = odp.packet.from(pool, udp({ srcPort }));
    const { name } = made.queueOf(packet);
    odp.packet.free(packet);
    rig.expect(udp({ srcPort }), name, { pool: 'packets' });
    return name;
  });
  t.true(new Set(names).size > 8);
});

test('cls_create_cos_with_aggr_enq_profile', (t) => {
  const { classifier, queue, pool } = basics(t);
  for (const enqueueProfile of ['ipv4-frag', 'ipv6-frag']) {
    const made = classifier.createClass('', { queue, pool, enqueueProfile });
    t.is(made.params.enqueueProfile, enqueueProfile);
    made.destroy();
  }
  t.throws(() => classifier.createClass('', { queue, pool, enqueueProfile: 'custom' }), { code: 'BAD_ARGUMENT' });
});

test('cls_pktio_set_skip', (t) => {
  const rig = new Rig(t);
  rig.addBranch(rig.addDefault(), 'dns', { udpDport: 53 });
  const prefixed = Uint8Array.of(1, 2, 3, 4, 5, ...udp({ dstPort: 53 }));
  rig.pktio.setSkipOffset(5);
  rig.expect(prefixed, 'dns');
  rig.pktio.setSkipOffset(0);
  rig.expect(udp({ dstPort: 53 }), 'dns');
  rig.pktio.stop();
  rig.pktio.close();
  t.throws(() => rig.pktio.setSkipOffset(5), { code: 'BAD_STATE' });
});

test('cls_pktio_set_headroom', (t) => {
  const rig = new Rig(t);
  const { odp, pktio } = rig;
  rig.addDefault({ pool: undefined });
  pktio.setHeadroom(5);
  const burst = odp.packet.burst(1);
  burst.set(0, odp.packet.alloc(rig.pool, 1));
  t.true(odp.packet.pushHead(burst.get(0), 126));
  odp.packet.copyFromMem(burst.get(0), 0, udp());
  pktio.outQueues[0].send(burst, 1);
  const packet = odp.scheduler.schedule();
  t.true(odp.packet.headroom(packet) >= 5);
  odp.packet.free(packet);
  pktio.stop();
  pktio.close();
  t.throws(() => pktio.setHeadroom(5), { code: 'BAD_STATE' });
});

/** A port with a default, an error and a drop class, two chains made in either order, and a rule of one term and of two. */
function configured(t, vectors) {
  const rig = new Rig(t, { vectors });
  const { classifier, pktio } = rig;
  const first = rig.addDefault();
  const drop = classifier.createClass('drop', { action: 'drop', stats: true });
  classifier.createRule({ from: first, to: drop, match: { udpDport: 4001 } });
  classifier.setErrorClass(pktio, rig.addClass('error', {}, { priority: 0 }));
  rig.addBranch(rig.addBranch(first, 'chain', { sipAddr: '10.0.0.5' }), 'chain-end', { udpDport: 3000 });
  const reversed = rig.addClass('reversed');
  rig.addBranch(reversed, 'reversed-end', { udpDport: 3001 });
  classifier.createRule({ from: first, to: reversed, match: { sipAddr: '10.0.0.7' } });
  classifier.createRule({ from: first, to: rig.addClass('single', {}, { priority: 7 }), match: { udpDport: 4000 } });
  rig.addBranch(first, 'both', { sipAddr: '10.0.0.6', udpDport: 5000 });
  return rig;
}

/** The frame goes to the port's class of that role, and to another while that takes its place. */
function expectReplaceable(rig, setter, name, frame) {
  const { classifier, pktio } = rig;
  rig.expect(frame, name);
  const other = rig.addClass('other', { pool: rig.pool });
  classifier[setter](pktio, other);
  rig.expect(frame, 'other', { pool: 'packets' });
  classifier[setter](pktio, classifier.lookup(name));
  other.destroy();
  rig.odp.queue.lookup('other').destroy();
  rig.expect(frame, name);
}

for (const [vectors, suffix] of [
  [undefined, ''],
  ['packets', '_pktv'],
  ['events', '_evv'],
]) {
  test(`cls_pktio_configure${suffix}`, (t) => {
    const text = configured(t, vectors).classifier.print();
    t.regex(text, /classes +9\n +rules +7\n +loop0 +default default, error error\n/);
    t.regex(text, /default -> both: sipAddr 10\.0\.0\.6 and udpDport 5000/);
  });

  test(`cls_pktio_test${suffix}`, (t) => {
    const rig = configured(t, vectors);
    expectReplaceable(rig, 'setDefaultClass', 'default', udp());
    rig.send(udp({ dstPort: 4001 }));
    t.deepEqual(rig.events(), []);
    t.deepEqual(rig.classifier.lookup('drop').stats(), { packets: 1, octets: 60, discards: 0, errors: 0 });
    expectReplaceable(rig, 'setErrorClass', 'error', udp().with(14, 0x85));
    rig.expect(udp({ dstPort: 3000 }, { src: '10.0.0.5' }), 'chain-end');
    rig.expect(udp({}, { src: '10.0.0.5' }), 'chain');
    rig.expect(udp({ dstPort: 3001 }, { src: '10.0.0.7' }), 'reversed-end');
    rig.expect(udp({}, { src: '10.0.0.7' }), 'reversed');
    rig.expect(udp({ dstPort: 4000 }), 'single');
    rig.expect(udp({ dstPort: 5000 }, { src: '10.0.0.6' }), 'both');
    rig.expect(udp({ dstPort: 5000 }), 'default');
  });

  test(`cls_queue_stats${suffix || '_pkt'}`, (t) => {
    const rig = configured(t, vectors);
    const first = rig.classifier.lookup('default');
    t.deepEqual(first.queueStats(first.queue), { packets: 0, octets: 0, discards: 0, errors: 0 });
    expectReplaceable(rig, 'setDefaultClass', 'default', udp());
    t.deepEqual(first.queueStats(first.queue), { packets: 2, octets: 120, discards: 0, errors: 0 });
  });
}
