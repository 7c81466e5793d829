import test from 'ava';
import { buildFrame } from 'odp-emu';
import { Rig } from '../support/classifier.js';

const bytes = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const ipv4 = (options) => buildFrame().ipv4(options);
const ipv6 = (options) => buildFrame().ipv6(options);
const udp = (dstPort, ip) => ipv4(ip).udp({ dstPort }).payload(18).toBytes();
const tagged = (...tags) =>
  tags
    .reduce((frame, tag) => frame.vlan(tag), buildFrame())
    .ipv4()
    .tcp();
const outer = { id: 0x111, tpid: 0x88a8 };
const gtp = (dstPort, digits) => ipv4().udp({ dstPort }).payload(bytes(digits));
const igmp = (group) => ipv4({ protocol: 2 }).payload(bytes(`1100 0000 ${group}`));
const ah = (ip, spi) => ip({ protocol: 51 }).payload(bytes(`3b04 0000 ${spi} 00000001 ${'00'.repeat(12)}`));
const esp = (ip, spi) => ip({ protocol: 50 }).payload(bytes(`${spi} 00000001`));
const lowBits = (value) => ({ value, mask: '::ffff:ffff:ffff' });

const portTerm = (protocol, end) => {
  const [own, other] = end === 'Sport' ? ['srcPort', 'dstPort'] : ['dstPort', 'srcPort'];
  const twin = ipv4()[protocol === 'udp' ? 'tcp' : 'udp']({ [own]: 2048 });
  const misses = [ipv4()[protocol]({ [own]: 2049, [other]: 2048 }), twin];
  return [{ [protocol + end]: 2048 }, [ipv4()[protocol]({ [own]: 2048 }), ipv6()[protocol]({ [own]: 2048 })], misses];
};
const spiTerm = (header, ip) => [{ ipsecSpi: 0x11223344 }, [header(ip, '11223344')], [header(ip, '12223344')]];

/** For each case: a match, the frames that it takes, and frames that it leaves. */
const TERMS = {
  tcp_sport: portTerm('tcp', 'Sport'),
  udp_dport: portTerm('udp', 'Dport'),
  udp_sport: portTerm('udp', 'Sport'),
  sctp_sport: portTerm('sctp', 'Sport'),
  sctp_dport: portTerm('sctp', 'Dport'),
  gtpu_teid: [
    { gtpv1Teid: 0xdeadbeef },
    [gtp(2152, '30ff 0000 deadbeef')],
    [gtp(2048, '30ff 0000 deadbeef'), gtp(2152, '58ff 0000 deadbeef'), gtp(2152, '30ff 0000 deadbef0')],
  ],
  igmp_grpaddr: [{ igmpGrpAddr: '224.0.1.2' }, [igmp('e0000102')], [igmp('e0000103'), esp(ipv4, '00000000 e0000102')]],
  icmp_type: [{ icmpType: 8 }, [ipv4().icmp({ type: 8 })], [ipv4().icmp({ type: 0 }), ipv6().icmpv6({ type: 8 })]],
  icmp_code: [{ icmpCode: 1 }, [ipv4().icmp({ code: 1 })], [ipv4().icmp({ code: 0 })]],
  icmp_id: [
    { icmpId: 0x1234 },
    [ipv4().icmp({ id: 0x1234 }), ipv4().icmp({ type: 0, id: 0x1234 })],
    [ipv4().icmp({ id: 0x4567 }), ipv4().icmp({ type: 13, id: 0x1234 })],
  ],
  ipv4_proto: [{ ipProto: 17 }, [ipv4().udp()], [ipv4().tcp()]],
  ipv6_proto: [{ ipProto: 17 }, [ipv6().udp()], [ipv6().tcp()]],
  ipv4_dscp: [{ ipDscp: 0x20 }, [ipv4({ dscp: 0x20, ecn: 2 }).udp()], [ipv4().udp()]],
  ipv6_dscp: [{ ipDscp: 0x20 }, [ipv6({ dscp: 0x20, ecn: 2 }).udp()], [ipv6().udp()]],
  dmac: [
    { dmac: '99:aa:bb:cc:dd:ee' },
    [buildFrame().eth({ dst: '99:aa:bb:cc:dd:ee' }).ipv4().udp()],
    [buildFrame().eth({ dst: '99:aa:bb:cc:dd:ef', src: '99:aa:bb:cc:dd:ee' }).ipv4().udp()],
  ],
  ipv4_saddr: [{ sipAddr: '10.0.0.88/32' }, [ipv4({ src: '10.0.0.88' }).tcp()], [ipv4({ dst: '10.0.0.88' }).tcp()]],
  ipv4_daddr: [{ dipAddr: '10.0.0.99/32' }, [ipv4({ dst: '10.0.0.99' }).tcp()], [ipv4({ src: '10.0.0.99' }).tcp()]],
  packet_len: [{ len: { value: 1024, mask: 0xff00 } }, [ipv4().udp().payload(1024)], [ipv4().tcp()]],
  vlan_id_0: [{ vlanId0: 0x123 }, [tagged({ id: 0x123, priority: 5 })], [tagged(), tagged(outer, { id: 0x123 })]],
  vlan_id_x: [
    { vlanIdX: 0x345 },
    [tagged({ id: 0x345 }), tagged(outer, { id: 0x345 })],
    [tagged(), tagged({ ...outer, id: 0x345 }, { id: 1 })],
  ],
  vlan_pcp_0: [{ vlanPcp0: 5 }, [tagged({ id: 0x123, priority: 5 })], [tagged({ id: 0x123 })]],
  eth_type_0: [{ ethType0: 0x86dd }, [ipv6().tcp()], [ipv4().tcp(), buildFrame().vlan().ipv6().tcp()]],
  eth_type_x: [{ ethTypeX: 0x0800 }, [tagged({ id: 0x123 }), tagged(outer, { id: 0x123 })], [tagged()]],
  custom_frame: [
    { customFrame: { offset: 26, value: '0a000800', mask: 'ffffff00' } },
    [ipv4({ src: '10.0.8.88', dst: '10.0.9.99' }).tcp()],
    [ipv4().tcp()],
  ],
  custom_l3: [
    { customL3: { offset: 16, value: Uint8Array.of(10, 0, 9, 0), mask: Uint8Array.of(255, 255, 255, 0) } },
    [ipv4({ src: '10.0.8.88', dst: '10.0.9.99' }).tcp(), buildFrame().vlan().ipv4({ dst: '10.0.9.1' }).tcp()],
    [ipv4().tcp()],
  ],
  ipv6saddr: [{ sip6Addr: lowBits('::ffff:10.1.1.1') }, [ipv6({ src: '1::ffff:10.1.1.1' }).tcp()], [ipv6().tcp()]],
  ipv6daddr: [{ dip6Addr: lowBits('::ffff:10.1.1.100') }, [ipv6({ dst: '::ffff:10.1.1.100' }).tcp()], [ipv6().tcp()]],
  ipsec_spi_ah_ipv4: spiTerm(ah, ipv4),
  ipsec_spi_esp_ipv4: spiTerm(esp, ipv4),
  ipsec_spi_ah_ipv6: spiTerm(ah, ipv6),
  ipsec_spi_esp_ipv6: spiTerm(esp, ipv6),
};

for (const [name, [match, taken, left]] of Object.entries(TERMS)) {
  test(`cls_pmr_term_${name}`, (t) => {
    const rig = new Rig(t);
    rig.addBranch(rig.addDefault(), 'matched', match);
    for (const frame of taken) rig.expect(frame.toBytes(), 'matched');
    for (const frame of left) rig.expect(frame.toBytes(), 'default');
  });
}

for (const [title, count] of Object.entries({ cls_pmr_term_tcp_dport: 2, cls_pmr_term_tcp_dport_multi: 8 })) {
  test(title, (t) => {
    const rig = new Rig(t);
    rig.addBranch(rig.addDefault(), 'matched', { tcpDport: 2048 });
    const mixed = Array.from({ length: 2 * count }, (_, i) => (i % 5 < 2 ? 'matched' : 'default'));
    for (const queues of [Array(count).fill('matched'), Array(count).fill('default'), mixed]) {
      const frame = (queue, seq) =>
        ipv4()
          .tcp({ dstPort: queue === 'matched' ? 2048 : 2049, seq })
          .toBytes();
      const expected = queues.map((queue, seq) => ({ queue, pool: queue, mark: 0, bytes: frame(queue, seq) }));
      const byQueue = (packets) => packets.toSorted((a, b) => a.queue.localeCompare(b.queue));
      rig.send(...expected.map(({ bytes }) => bytes));
      t.deepEqual(byQueue(rig.received()), byQueue(expected));
    }
  });
}

test('cls_pmr_pool_set', (t) => {
  const rig = new Rig(t);
  const matched = rig.addBranch(rig.addDefault(), 'matched', { ipProto: 17 });
  const pool = rig.odp.pool.create('new', { num: 8 });
  rig.expect(udp(), 'matched');
  matched.setPool(pool);
  rig.expect(udp(), 'matched', { pool: 'new' });
});

test('cls_pmr_queue_set', (t) => {
  const rig = new Rig(t);
  const matched = rig.addBranch(rig.addDefault(), 'matched', { ipProto: 17 });
  const queue = rig.odp.queue.create('new', { type: 'sched' });
  rig.expect(udp(), 'matched');
  matched.setQueue(queue);
  rig.expect(udp(), 'new', { pool: 'matched' });
});

test('cls_pktin_classifier_flag', (t) => {
  const rig = new Rig(t, { classifier: false });
  rig.addBranch(rig.addDefault(), 'matched', { udpDport: 2048 });
  rig.expect(udp(2048), rig.pktio.inEventQueues[0].name, { pool: 'packets' });
});

const series = test.macro((t, ports, marks) => {
  const rig = new Rig(t);
  const { packet: packets, scheduler } = rig.odp;
  const dst = '10.0.9.99';
  const markOf = (number) => (marks ? number : 0);
  const address = rig.addBranch(rig.addDefault(), 'address', { dipAddr: dst }, marks && { mark: 1 });
  for (const i of ports) rig.addBranch(address, `port-${i}`, { udpDport: 1000 + i }, marks && { mark: 2 + i });
  rig.expect(ipv4({ dst }).tcp().toBytes(), 'address', { mark: markOf(1) });
  for (const i of ports) rig.expect(udp(1000 + i, { dst }), `port-${i}`, { mark: markOf(2 + i) });
  rig.expect(udp(1000), 'default');

  rig.send(udp(9, { dst }));
  const packet = scheduler.schedule();
  t.is(packets.mark(packet), markOf(1));
  t.true(packets.reset(packet, packets.len(packet)));
  t.is(packets.mark(packet), 0);
  packets.free(packet);
});
test('cls_pmr_serial', series, [0]);
test('cls_pmr_parallel', series, [0, 1, 2, 3]);
test('cls_pmr_marking', series, [0, 1, 2, 3], true);

/** Makes a rule from the default class for each priority, to classes named 0, 1 and 2. */
function contest(t) {
  const rig = new Rig(t, { checks: false });
  const from = rig.addDefault();
  const classes = ['0', '1', '2'].map((name) => rig.addClass(name));
  const ruleFor = (priority, i) => ({ from, to: classes[i], match: { udpDport: 2048 }, priority });
  return { rig, enter: (...priorities) => rig.classifier.createRules(priorities.map(ruleFor)) };
}

test('cls_pmr_priority', (t) => {
  const { rig, enter } = contest(t);
  const { maxPriority } = rig.classifier.capabilities;
  const frame = udp(2048);
  const neighbours = Array.from({ length: maxPriority }, (_, low) => [low, low + 1]);
  for (const [low, high] of [[undefined, 1], [0, maxPriority], ...neighbours]) {
    for (const [winner, priorities] of Object.entries([
      [high, low],
      [low, high],
    ])) {
      const rules = enter(...priorities);
      rig.expect(frame, winner);
      for (const rule of rules) rule.destroy();
    }
  }
});

test('cls_pmr_priority_after_del', (t) => {
  const { rig, enter } = contest(t);
  for (const [deleted, winner] of [
    [0, '2'],
    [2, '0'],
  ]) {
    enter(1, 0, 1)[deleted].destroy();
    rig.expect(udp(2048), winner);
    for (const rule of rig.classifier.rules()) rule.destroy();
  }
});

test('cls_pmr_priority_no_match', (t) => {
  const rig = new Rig(t);
  const first = rig.addDefault();
  rig.addBranch(first, 'high', { udpDport: 2049 }, { priority: 1 });
  rig.addBranch(first, 'low', { udpDport: 2048 });
  rig.expect(udp(2048), 'low');
});

test('cls_pmr_priority_in_cos_hierarchy', (t) => {
  const rig = new Rig(t);
  const first = rig.addDefault();
  const match = { udpDport: 2048 };
  const priority = rig.classifier.capabilities.maxPriority;
  rig.addBranch(rig.addBranch(first, 'low', match), 'low-high', match, { priority });
  rig.addBranch(rig.addBranch(first, 'high', match, { priority: 1 }), 'high-low', match);
  rig.expect(udp(2048), 'high-low');
});
