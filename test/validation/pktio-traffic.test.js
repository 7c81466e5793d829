// ODP's pktio cases about sending and receiving in every mode, statistics, and the parser.
import { buildFrame } from 'odp-emu';
import { MS, onEveryLink, onEveryPort, uniqueFrames } from '../support/port-rigs.js';

const LONGEST = 9 * 1024 - 42;
const hash = { ipv4Udp: true };
const everyQueue = ({ maxInputQueues }) => ({ num: maxInputQueues, hash });

function checkArrival(t, { packet: packets }, packet, { index }) {
  const flags = ['l2', 'eth', 'l3', 'ipv4', 'l4', 'udp', 'error'].filter((flag) => packets.has(packet, flag));
  const seen = [flags.join(), packets.userFlag(packet), packets.userValue(packet), packets.mark(packet)];
  for (const input of [undefined, index]) {
    seen.push(packets.inputIndex(packet));
    packets.setInputIndex(packet, input);
  }
  t.is([...seen, packets.inputIndex(packet)].join(' '), `l2,eth,l3,ipv4,l4,udp false 0 0 ${index}  ${index}`);
}

/** `calls` is how packets are moved: `single`, in a `burst`, or in a burst through an `event` queue. */
function exchange(t, bench, { inMode, calls, counts, isLongest, input = { queue: { sync: 'atomic' } }, onVector }) {
  const packets = bench.odp.packet;
  const markAsSenders = (packet) => {
    packets.setUserValue(packet, 1);
    packets.setUserFlag(packet, true);
  };
  for (const count of counts) {
    bench.inEveryVariant({ inMode, outMode: calls === 'event' ? 'queue' : 'direct', input }, (link, packetsOf) => {
      const frames = uniqueFrames(count, { length: isLongest ? Math.min(link.tx.maxLen(), LONGEST) : 64 });
      const sent = packetsOf(frames, markAsSenders);
      for (const part of calls === 'single' ? sent.map((packet) => [packet]) : [sent]) link.send(part);
      const check = (packet) => checkArrival(t, bench.odp, packet, link.rx);
      link.expect(frames, check, { max: calls === 'burst' ? count : 1, onVector });
    });
  }
}

const ALSO_SEGMENTED = {
  pktio_test_plain_queue: { inMode: 'queue', calls: 'single', counts: [1, 4] },
  pktio_test_plain_multi: { inMode: 'queue', calls: 'burst', counts: [4, 1] },
  pktio_test_sched_queue: { inMode: 'sched', calls: 'single', counts: [1, 4] },
  pktio_test_sched_multi: { inMode: 'sched', calls: 'burst', counts: [4, 1] },
  pktio_test_recv: { inMode: 'direct', calls: 'single', counts: [1] },
  pktio_test_recv_multi: { inMode: 'direct', calls: 'burst', counts: [4] },
  pktio_test_recv_mtu: { inMode: 'sched', calls: 'burst', counts: [4, 1], isLongest: true },
};

for (const [name, how] of Object.entries(ALSO_SEGMENTED)) {
  onEveryLink(name, (t, bench) => exchange(t, bench, how));
  const segLen = how.isLongest ? 512 : 32;
  onEveryLink(`${name} with a segmented pool`, (t, bench) => exchange(t, bench, how), { segLen });
}

for (const [name, inMode] of Object.entries({ plain: 'queue', sched: 'sched', recv: 'direct' })) {
  onEveryLink(`pktio_test_${name}_multi_event`, (t, bench) =>
    exchange(t, bench, { inMode, calls: 'event', counts: [1, 4] }),
  );
}

for (const [prefix, type] of [
  ['pktv', 'packet-vector'],
  ['evv', 'event-vector'],
]) {
  for (const sync of ['plain', 'parallel', 'ordered', 'atomic']) {
    onEveryLink(`pktio_test_${prefix}_recv_${sync}`, (t, bench) => {
      const { odp } = bench;
      const vector = { pool: odp.pool.create('vectors', { type, num: 64, maxSize: 16 }), maxSize: 8 };
      const queue = sync === 'plain' ? {} : { sync };
      const input = prefix === 'pktv' ? { queue, vector } : { queue: { ...queue, aggregators: [vector] } };
      const sizes = [];
      const onVector = (event) => {
        t.is(`${odp.event.type(event)} ${odp.vector.userFlag(event)}`, `${type} false`);
        sizes.push(odp.vector.size(event));
      };
      exchange(t, bench, {
        inMode: sync === 'plain' ? 'queue' : 'sched',
        calls: 'event',
        counts: [32],
        input,
        onVector,
      });
      t.is(
        sizes.reduce((sum, size) => sum + size),
        (bench.rig.isExhaustive ? 8 : 4) * 32,
      );
      t.is(Math.max(...sizes), 8);
    });
  }
}

onEveryLink('pktio_test_recv_queue', (t, bench) => {
  const link = bench.connect({ input: everyQueue, output: ({ maxOutputQueues }) => ({ num: maxOutputQueues }) });
  const frames = uniqueFrames(4);
  link.send(bench.packets(frames));
  link.expect(frames);
  t.deepEqual(link.rx.inQueues.map((queue) => queue.stats().packets).filter(Boolean), [4]);
  const flows = Array.from({ length: 16 }, (_, i) =>
    buildFrame()
      .ipv4()
      .udp({ srcPort: 1000 + i })
      .toBytes({ padTo: 60 }),
  );
  link.send(bench.packets(flows));
  for (const packet of link.receive(16)) bench.odp.packet.free(packet);
  const used = link.rx.inQueues.filter((queue) => queue.stats().packets > 0);
  t.true(used.length >= Math.min(8, link.rx.inQueues.length));
});

/** `recv(rx, burst, max, timeoutNs)` is the call under test. */
function checkTimeouts(t, bench, input, recv) {
  const { clock, packet: packets } = bench.odp;
  const link = bench.connect({ input });
  const frames = uniqueFrames(6);
  const burst = packets.burst(3);
  link.send(bench.packets(frames));
  link.deliver();
  for (const [max, timeoutNs] of [
    [1, 10_000 * MS],
    [1, 0],
    [1, 1],
    [3, 100 * MS],
  ]) {
    t.is(recv(link.rx, burst, max, timeoutNs), max);
    for (let i = 0; i < max; i++) t.deepEqual(packets.toBytes(burst.get(i)), frames.shift());
    packets.freeBurst(burst, max);
  }
  const began = clock.now();
  t.is(recv(link.rx, burst, 1, 20 * MS), 0);
  t.true(clock.now() >= began + 20 * MS);
}

onEveryLink('pktio_test_recv_tmo', (t, bench) => {
  checkTimeouts(t, bench, {}, (rx, ...rest) => rx.inQueues[0].recvTimeout(...rest));
});

onEveryLink('pktio_test_recv_mq_tmo', (t, bench) => {
  checkTimeouts(t, bench, everyQueue, (rx, ...rest) => {
    const { count, from } = bench.odp.pktio.recvAny(rx.inQueues, ...rest);
    if (count > 0) t.is(rx.inQueues[from].stats().packets, rx.stats().inPackets);
    return count;
  });
});

onEveryLink('pktio_test_recv_maxlen_set', (t, bench) => {
  const link = bench.connect({ eachPort: (pktio) => pktio.setMaxLen(pktio.capabilities().maxLen.max) });
  for (const frame of uniqueFrames(4, { length: Math.min(link.tx.maxLen(), LONGEST) })) {
    link.send(bench.packets([frame]));
    link.expect([frame]);
  }
});

onEveryLink('pktio_test_pktin_event_sched', (t, bench) => {
  const { odp } = bench;
  const link = bench.connect({ inMode: 'sched', input: { queue: { sync: 'atomic' } } });
  link.send(bench.packets(uniqueFrames(4)));
  link.deliver();
  const [queue] = link.rx.inEventQueues;
  t.true(queue.enqueue(odp.buffer.alloc(odp.pool.create('buffers', { type: 'buffer', num: 8, size: 100 }))));
  const types = [];
  for (let event; (event = odp.scheduler.schedule(100 * MS)); odp.event.free(event)) {
    t.is(odp.scheduler.source, queue);
    types.push(odp.event.type(event));
  }
  t.deepEqual(types.sort(), ['buffer', 'packet', 'packet', 'packet', 'packet']);
});

/** Sends 100 frames after a reset that has something to clear, and returns the link. */
function countedTraffic(bench, modes, dst = '02:00:00:00:00:02') {
  const link = bench.connect(modes);
  for (const count of [3, 100]) {
    const frames = uniqueFrames(count, { layers: (frame) => frame.eth({ dst }).ipv4().udp() });
    for (const pktio of [link.tx, link.rx]) pktio.resetStats();
    link.send(bench.packets(frames));
    link.expect(frames);
  }
  return link;
}

for (const [name, dst, counted] of [
  ['pktio_test_statistics_counters', '02:00:00:00:00:02', 'Unicast'],
  ['pktio_test_statistics_counters_bcast', 'ff:ff:ff:ff:ff:ff', 'Broadcast'],
  ['multicast counters', '01:00:5e:00:00:01', 'Multicast'],
]) {
  onEveryLink(name, (t, bench) => {
    const { tx, rx } = countedTraffic(bench, { inMode: 'sched' }, dst);
    const wanted = {
      Packets: 100,
      Octets: 6400,
      Unicast: 0,
      Multicast: 0,
      Broadcast: 0,
      Discards: 0,
      Errors: 0,
      [counted]: 100,
    };
    const prefixed = (prefix) =>
      Object.fromEntries(Object.entries(wanted).map(([key, count]) => [prefix + key, count]));
    t.like(tx.stats(), prefixed('out'));
    t.like(rx.stats(), prefixed('in'));
  });
}

const QUEUE_STATS = { packets: 100, octets: 6400, discards: 0, errors: 0 };

onEveryLink('pktio_test_queue_statistics_counters', (t, bench) => {
  const { tx, rx } = countedTraffic(bench, {});
  t.deepEqual([tx.outQueues[0].stats(), rx.inQueues[0].stats()], [QUEUE_STATS, QUEUE_STATS]);
});

onEveryLink('pktio_test_event_queue_statistics_counters', (t, bench) => {
  const { tx, rx } = countedTraffic(bench, { inMode: 'sched', outMode: 'queue' });
  t.deepEqual(tx.eventQueueStats(tx.outEventQueues[0]), QUEUE_STATS);
  t.deepEqual(rx.eventQueueStats(rx.inEventQueues[0]), QUEUE_STATS);
});

onEveryPort('pktio_test_extra_stats', (t, bench) => {
  let profile;
  const beforeStart = (pktio) => (profile = pktio.createLsoProfile({ proto: 'custom' }));
  const { tx, burst } = bench.connect({ config: { lso: true }, beforeStart });
  const before = tx.extraStats();
  t.deepEqual(new Set(Object.values(before)), new Set([0]));
  burst.set(0, bench.packets(uniqueFrames(1, { length: 314 }))[0]);
  tx.outQueues[0].sendLso(burst, 1, { profile, payloadOffset: 14, maxPayloadLen: 100 });
  t.deepEqual(tx.extraStats(), { ...before, outSegmentedPackets: 1, outSegments: 3 });
});

const NETWORK_FLAGS = ['eth', 'vlan', 'vlanQinq', 'arp', 'ipv4', 'ipv6', 'icmp', 'tcp', 'udp', 'sctp', 'error'];
const PARSER_CASES = {
  arp: [buildFrame().arp(), 'eth arp'],
  ipv4_icmp: [buildFrame().ipv4().icmp(), 'eth ipv4 icmp'],
  ipv4_tcp: [buildFrame().ipv4().tcp(), 'eth ipv4 tcp'],
  ipv4_udp: [buildFrame().ipv4().udp(), 'eth ipv4 udp'],
  vlan_ipv4_udp: [buildFrame().vlan({ id: 23 }).ipv4().udp(), 'eth vlan ipv4 udp'],
  vlan_qinq_ipv4_udp: [
    buildFrame().vlan({ tpid: 0x88a8, id: 1 }).vlan({ id: 2 }).ipv4().udp(),
    'eth vlan vlanQinq ipv4 udp',
  ],
  ipv4_sctp: [buildFrame().ipv4().sctp(), 'eth ipv4 sctp'],
  ipv6_icmp: [buildFrame().ipv6().icmpv6(), 'eth ipv6 icmp'],
  ipv6_tcp: [buildFrame().ipv6().tcp(), 'eth ipv6 tcp'],
  ipv6_udp: [buildFrame().ipv6().udp(), 'eth ipv6 udp'],
  vlan_ipv6_udp: [buildFrame().vlan({ id: 23 }).ipv6().udp(), 'eth vlan ipv6 udp'],
  ipv6_sctp: [buildFrame().ipv6().sctp(), 'eth ipv6 sctp'],
};

for (const [name, [headers, flags]] of Object.entries(PARSER_CASES)) {
  onEveryLink(`parser_test_${name}`, (t, bench) => {
    const packets = bench.odp.packet;
    const link = bench.connect({ config: { parser: 'all' } });
    const frames = [headers.payload(20).toBytes({ padTo: 60 })];
    link.send(bench.packets(frames));
    link.expect(frames, (packet) => {
      t.is(NETWORK_FLAGS.filter((flag) => packets.has(packet, flag)).join(' '), flags);
      t.is(packets.inputIndex(packet), link.rx.index);
    });
  });
}
