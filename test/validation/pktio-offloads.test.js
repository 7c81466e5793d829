// ODP's pktio cases about checksums, timestamps, completions, ageing, flow control, classes and large sends.
import { buildFrame } from 'odp-emu';
import { controlFrame, MS, onEveryLink, onEveryPort, uniqueFrames } from '../support/port-rigs.js';

/** Where each checksum lies in an untagged IPv4 frame, and its size. */
const CHECKSUM_AT = { ipv4: [24, 2], udp: [40, 2], sctp: [42, 4] };

function changed(frame, protocol, change) {
  const [at, size] = CHECKSUM_AT[protocol];
  return frame.map((byte, i) => (i >= at && i < at + size ? change(byte) : byte));
}

for (const protocol of ['ipv4', 'udp', 'sctp']) {
  const layer = protocol === 'ipv4' ? 3 : 4;
  const transport = protocol === 'sctp' ? 'sctp' : 'udp';
  const goodFrames = () => uniqueFrames(4, { layers: (frame) => frame.ipv4()[transport]() });

  onEveryLink(`pktio_test_chksum_in_${protocol}`, (t, bench) => {
    const packets = bench.odp.packet;
    bench.inEveryVariant({ config: { verifyChecksums: { [protocol]: true } } }, (link, packetsOf) => {
      const frames = goodFrames();
      frames.push(changed(frames[0], protocol, (byte) => byte ^ 1));
      const statuses = [];
      link.send(packetsOf(frames));
      link.expect(frames, (packet) => statuses.push(packets[`l${layer}ChecksumStatus`](packet)));
      t.deepEqual(statuses, ['ok', 'ok', 'ok', 'ok', 'bad']);
    });
  });

  // Each case has ODP's own setting first, and then the one that shows that the other half of the rule holds.
  for (const [suffix, settings] of Object.entries({
    no_ovr: [
      ['on-request', false, false],
      [true, false, false],
    ],
    pktio: [
      [true, undefined, true],
      ['on-request', undefined, false],
    ],
    ovr: [['on-request', true, true]],
  })) {
    onEveryLink(`pktio_test_chksum_out_${protocol}_${suffix}`, (t, bench) => {
      const packets = bench.odp.packet;
      for (const [way, override, isInserted] of settings) {
        const prepare = (packet) => {
          for (const flag of ['ipv4', transport]) packets.setHas(packet, flag, true);
          packets.setL3Offset(packet, 14);
          packets.setL4Offset(packet, 34);
          if (override !== undefined) packets[`setL${layer}ChecksumInsert`](packet, override);
        };
        bench.inEveryVariant({ config: { insertChecksums: { [protocol]: way } } }, (link, packetsOf) => {
          const good = goodFrames();
          const blank = good.map((frame) => changed(frame, protocol, () => 0));
          link.send(packetsOf(blank, prepare));
          link.expect(isInserted ? good : blank);
        });
      }
    });
  }
}

onEveryLink('pktio_test_pktin_ts', (t, bench) => {
  const { packet: packets, clock } = bench.odp;
  bench.inEveryVariant({ config: { inTimestamps: true } }, (link, packetsOf) => {
    for (const frame of uniqueFrames(4)) {
      clock.sleep(10 * MS);
      const sentAt = link.tx.time();
      link.send(packetsOf([frame]));
      link.expect([frame], (packet) => {
        const [stamp, now] = [packets.timestamp(packet), link.rx.time()];
        t.true(sentAt <= stamp && stamp <= now && now - stamp < 100 * MS);
      });
    }
  });
});

onEveryLink('pktio_test_pktout_ts', (t, bench) => {
  const { packet: packets, clock } = bench.odp;
  bench.inEveryVariant({ config: { outTimestamps: true } }, (link, packetsOf) => {
    t.is(link.tx.txTimestamp(), undefined);
    uniqueFrames(5).forEach((frame, i) => {
      const previous = link.tx.txTimestamp();
      clock.sleep(10 * MS);
      const before = link.tx.time();
      link.send(packetsOf([frame], (packet) => packets.requestTimestamp(packet, i < 4)));
      link.expect([frame]);
      const stamp = link.tx.txTimestamp();
      t.true(i < 4 ? before <= stamp && stamp <= link.tx.time() : stamp === previous);
    });
  });
});

/** Requests a completion, after seeing that there is none at first and that one can be withdrawn. */
function requestCompletion(t, packets, packet, target) {
  const states = [target, undefined, target].map((next) => {
    const had = packets.hasCompletionRequest(packet);
    packets.requestCompletion(packet, next);
    return had;
  });
  t.is([...states, packets.hasCompletionRequest(packet)].join(), 'false,true,false,true');
}

for (const type of ['plain', 'sched']) {
  onEveryLink(`pktio_test_pktout_compl_event_${type}_queue`, (t, bench) => {
    const { packet: packets, event: events, scheduler } = bench.odp;
    const queues = [0, 1, 2, 3].map((i) => bench.odp.queue.create(`done-${i}`, { type, sync: 'atomic' }));
    bench.inEveryVariant({ config: { completionEvents: true } }, (link, packetsOf) => {
      const frames = uniqueFrames(4);
      const prepare = (packet, i) => {
        requestCompletion(t, packets, packet, queues[i]);
        packets.setUserValue(packet, 100 + i);
      };
      link.send(packetsOf(frames, prepare));
      link.expect(frames, (packet) => t.false(packets.hasCompletionRequest(packet)));
      const found = queues.map((queue) => {
        const event = type === 'plain' ? queue.dequeue() : scheduler.schedule(1000 * MS);
        const from = type === 'plain' ? queue : scheduler.source;
        const facts = [
          from.name,
          events.isValid(event),
          events.type(event),
          events.userValue(event),
          events.userArea(event).length,
        ];
        t.not(events.pool(event), link.tx.info().pool);
        events.free(event);
        return facts.join(' ');
      });
      t.deepEqual(
        found.sort(),
        queues.map(({ name }, i) => `${name} true tx-completion ${100 + i} 0`),
      );
      t.true(queues.every((queue) => queue.length === 0));
    });
  });
}

onEveryLink('pktio_test_pktout_compl_poll', (t, bench) => {
  bench.inEveryVariant({ config: { completionIds: 5 } }, (link, packetsOf) => {
    const completed = () => [0, 1, 2, 3, 4].filter((id) => link.tx.txCompleted(id));
    const frames = uniqueFrames(4);
    const sent = packetsOf(frames, (packet, id) => requestCompletion(t, bench.odp.packet, packet, id));
    t.deepEqual(completed(), []);
    link.send(sent);
    link.expect(frames);
    t.deepEqual([...completed(), ...completed()], [0, 1, 2, 3, 0, 1, 2, 3]);
  });
});

onEveryLink('pktio_test_pktout_dont_free', (t, bench) => {
  const packets = bench.odp.packet;
  bench.inEveryVariant({}, (link, packetsOf) => {
    const frames = uniqueFrames(1);
    const [kept] = packetsOf(frames, (packet) => {
      t.false(packets.dontFree(packet));
      packets.setDontFree(packet, true);
    });
    for (let round = 0; round < 5; round++) {
      t.true(packets.dontFree(kept));
      link.send([kept]);
      link.expect(frames, (packet) => t.false(packet === kept || packets.dontFree(packet)));
    }
    packets.free(kept);
  });
});

onEveryLink('pktio_test_pktout_aging_tmo', (t, bench) => {
  const packets = bench.odp.packet;
  bench.inEveryVariant({ config: { aging: true } }, (link, packetsOf) => {
    const { maxAgingNs } = link.tx.capabilities();
    const frames = uniqueFrames(4);
    const prepare = (packet) => {
      t.is(packets.agingNs(packet), 0);
      for (const ns of [maxAgingNs - 1, maxAgingNs / 2, maxAgingNs]) {
        packets.setAgingNs(packet, ns);
        t.is(packets.agingNs(packet), ns);
      }
    };
    link.send(packetsOf(frames, prepare));
    link.expect(frames);
  });
  if (bench.odp.clock.kind === 'virtual') checkAgingDuringPause(t, bench);
});

function checkAgingDuringPause(t, bench) {
  const link = bench.connect({ config: { aging: true, pauseRx: 'pause' } });
  const marker = uniqueFrames(1);
  link.send(bench.packets([controlFrame([0x0001, 0xffff]), ...marker]));
  link.expect(marker);
  bench.packets(uniqueFrames(2)).forEach((packet, i) => {
    bench.odp.packet.setAgingNs(packet, [MS, 9 * MS][i]);
    link.burst.set(i, packet);
  });
  link.rx.resetStats();
  t.is(link.rx.outQueues[0].send(link.burst, 2), 2);
  bench.odp.clock.sleep(10 * MS);
  t.deepEqual([link.rx.extraStats().outAged, link.rx.stats().outPackets], [1, 1]);
}

onEveryLink('pktio_test_proto_statistics_counters', (t, bench) => {
  const { odp } = bench;
  const link = bench.connect({ inMode: 'sched', config: { protoStats: true } });
  const flows = [
    [odp.pktio.createProtoStats('even'), 0, -14],
    [odp.pktio.createProtoStats('odd'), -8, 14],
  ];
  const frames = uniqueFrames(10);
  const sent = bench.packets(frames);
  sent.forEach((packet, i) => odp.packet.setProtoStats(packet, ...flows[i % 2]));
  link.send(sent);
  link.expect(frames);
  link.close();
  for (const [stats, adjust0, adjust1] of flows) {
    const dropped = { droppedPackets: 0, droppedOctets0: 0, droppedOctets1: 0 };
    t.deepEqual(stats.counts(), { packets: 5, octets0: 5 * (64 + adjust0), octets1: 5 * (64 + adjust1), ...dropped });
    t.is(odp.pktio.lookupProtoStats(stats.name), stats);
    stats.destroy();
    t.is(odp.pktio.lookupProtoStats(stats.name), undefined);
  }
});

const priorityOne = () => uniqueFrames(1, { layers: (frame) => frame.vlan({ priority: 1 }).ipv4().udp() });

function checkPauseIsObeyed(t, bench, mode, config) {
  const { clock } = bench.odp;
  const link = bench.connect({ inMode: 'sched', config });
  const marker = uniqueFrames(1);
  t.like(link.tx.linkInfo(), config);
  link.send(bench.packets([controlFrame(mode === 'pause' ? [0x0001, 0xffff] : [0x0101, 0b10, 0, 0xffff]), ...marker]));
  link.expect(marker);
  const { rx, burst } = link;
  t.is(rx.extraStats().inPauseFrames, 1);
  rx.resetStats();
  burst.set(0, bench.packets(priorityOne())[0]);
  t.is(rx.outQueues[0].send(burst, 1), 1);
  // On the real clock, the pause may be over by now.
  if (clock.kind === 'virtual') t.is(rx.stats().outPackets, 0);
  clock.sleep(5 * MS);
  t.is(rx.stats().outPackets, 1);
  link.close();
}

function checkPauseIsSent(t, bench, config) {
  const { classifier, scheduler, event: events } = bench.odp;
  const queue = bench.odp.queue.create('pressed');
  const pressedParams = { queue, pool: bench.pool, backPressure: { threshold: 1, priority: 1 } };
  const [start, pressed] = classifier.createClasses([{ action: 'drop' }, pressedParams]);
  const rule = classifier.createRule({ from: start, to: pressed, match: { vlanPcp0: 1 } });
  const eachPort = (pktio) => classifier.setDefaultClass(pktio, start);
  const link = bench.connect({ inMode: 'sched', config, input: { classifier: true }, eachPort });
  const pauseFrames = () => scheduler.schedule(MS / 10) ?? link.rx.extraStats().outPauseFrames;
  t.like(link.tx.linkInfo(), config);
  t.is(pauseFrames(), 0);
  link.send(bench.packets(priorityOne()));
  link.deliver();
  for (let tries = 0; tries < 1000 && queue.length === 0; tries++) pauseFrames();
  const whilePressed = pauseFrames();
  events.free(queue.dequeue());
  t.true(whilePressed > 0 && pauseFrames() > whilePressed);
  link.close();
  for (const made of [rule, pressed, start, queue]) made.destroy();
}

for (const mode of ['pause', 'pfc']) {
  const [rx, tx] = [{ pauseRx: mode }, { pauseTx: mode }];
  for (const [direction, config] of Object.entries({ rx, tx, both: { ...rx, ...tx } })) {
    onEveryLink(`pktio_test_enable_${mode}_${direction}`, (t, bench) => {
      if (config.pauseRx) checkPauseIsObeyed(t, bench, mode, config);
      if (config.pauseTx) checkPauseIsSent(t, bench, config);
    });
  }
}

for (const [kind, setter, checksum, unbound] of [
  ['default', 'setDefaultClass', undefined, 'no-class'],
  ['error', 'setErrorClass', 1, 'no-error-class'],
]) {
  onEveryLink(`pktio_test_${kind}_cos`, (t, bench) => {
    const { classifier, scheduler, event: events } = bench.odp;
    const queue = bench.odp.queue.create('class queue', { type: 'sched' });
    const [dropping, keeping] = classifier.createClasses([{ action: 'drop' }, { queue }]);
    const link = bench.connect({
      inMode: 'sched',
      input: { classifier: true },
      config: { verifyChecksums: { ipv4: true } },
    });
    const fates = [dropping, keeping, undefined, undefined, keeping, undefined].map((target) => {
      link.send(bench.packets(uniqueFrames(1, { layers: (frame) => frame.ipv4({ checksum }).udp() })));
      link.deliver();
      classifier[setter](link.rx, target);
      const before = link.rx.drops()[unbound];
      const event = scheduler.schedule(50 * MS);
      if (event === undefined) return link.rx.drops()[unbound] === before ? 'dropped' : unbound;
      events.free(event);
      return scheduler.source.name;
    });
    t.deepEqual(fates, ['dropped', 'class queue', unbound, unbound, 'class queue', unbound]);
    link.close();
    for (const made of [dropping, keeping, queue]) made.destroy();
  });
}

onEveryPort('lso_capability', (t, bench) => {
  const { lso } = bench.open().capabilities();
  t.true(lso.maxProfiles > 0 && lso.maxSegments > 1 && lso.maxFields > 0);
  t.true(lso.maxPayloadLen >= 32 && lso.maxPayloadOffset >= 14);
  t.deepEqual(lso.protocols, ['ipv4', 'tcp-ipv4', 'tcp-ipv6', 'custom']);
});

const segmentNumber = { add: 'segment-number', offset: 16, size: 2 };
const threeFields = [
  { add: 'payload-len', offset: 14, size: 2 },
  segmentNumber,
  { add: 'payload-offset', offset: 18, size: 2 },
];

for (const [proto, fieldLists] of [
  ['ipv4', [undefined]],
  ['custom', [[segmentNumber], threeFields]],
]) {
  onEveryPort(`lso_create_${proto}_profile`, (t, bench) => {
    const pktio = bench.open();
    pktio.configure({ lso: true });
    t.throws(() => pktio.createLsoProfile({}), { code: 'BAD_ARGUMENT' });
    for (let round = 0; round < 2; round++) {
      const profiles = fieldLists.map((fields) => pktio.createLsoProfile({ proto, fields }));
      for (const profile of profiles.reverse()) {
        t.is(profile.proto, proto);
        profile.destroy();
        t.throws(() => profile.destroy(), { code: 'BAD_STATE' });
      }
    }
  });
}

function checkRequestCalls(t, packets, packet, options) {
  const state = () => [packets.hasLsoRequest(packet), packets.payloadOffset(packet)];
  t.deepEqual(state(), [false, undefined]);
  packets.requestLso(packet, options);
  t.deepEqual(state(), [true, options.payloadOffset]);
  packets.requestLso(packet, undefined);
  t.deepEqual(state(), [false, options.payloadOffset]);
  t.true(packets.setPayloadOffset(packet, undefined));
  t.deepEqual(state(), [false, undefined]);
}

/** Sends `frame` and then a marker, and expects `segments` and then the marker. */
function sendLarge(t, bench, { params, frame, segments, source, l3Offset, ...sizes }) {
  const packets = bench.odp.packet;
  const options = { ...sizes };
  const beforeStart = (pktio) => {
    const given = structuredClone(params);
    options.profile = pktio.createLsoProfile(given);
    for (const field of given.fields ?? []) field.offset = 0;
  };
  const link = bench.connect({ config: { lso: true, verifyChecksums: { ipv4: true } }, beforeStart });
  const [packet] = bench.packets([frame]);
  checkRequestCalls(t, packets, packet, options);
  if (l3Offset) packets.setL3Offset(packet, l3Offset);
  if (source === 'pkt_meta') packets.requestLso(packet, options);
  link.burst.set(0, packet);
  t.is(link.tx.outQueues[0].sendLso(link.burst, 1, source === 'opt' ? options : undefined), 1);
  const marker = uniqueFrames(1);
  link.send(bench.packets(marker));
  link.expect([...segments, ...marker], (segment) => t.false(packets.has(segment, 'error')));
  link.tx.stop();
  options.profile.destroy();
  link.close();
}

const FIRST_NUMBER = 0xaafe;
const writeBits = {
  offset: 16,
  first: { mask: 0x0c, value: 0x05 },
  middle: { mask: 0x30, value: 0x10 },
  last: { mask: 0xc0, value: 0x40 },
};

/** A frame of an experimental EtherType, whose 8-byte header has a 16-bit number as its second field. */
function customFrame(number, payload) {
  const header = Buffer.from('0102000005060708', 'hex');
  header.writeUInt16BE(number, 2);
  return buildFrame().eth({ type: 0x88b5 }).payload(header).payload(payload).toBytes();
}

/** For each list of fields, the numbers that one, two and three segments must have. */
const CUSTOM_NUMBERS = [
  [[segmentNumber], [[0xaafe], [0xaafe, 0xaaff], [0xaafe, 0xaaff, 0xab00]]],
  [[writeBits], [[0xaafe], [0xa6fe, 0x6afe], [0xa6fe, 0x9afe, 0x6afe]]],
  [
    [segmentNumber, writeBits],
    [[0xaafe], [0xa6fe, 0x6aff], [0xa6fe, 0x9aff, 0x6b00]],
  ],
];

for (const source of ['pkt_meta', 'opt']) {
  for (const [length, maxPayloadLen] of [
    [325, 700],
    [1500, 1000],
    [1500, 700],
  ]) {
    onEveryLink(`lso_send_ipv4_${length}_${maxPayloadLen}_${source}`, (t, bench) => {
      for (const dontFragment of [false, true]) {
        const whole = buildFrame()
          .ipv4({ id: 7, dontFragment })
          .udp()
          .payload(length - 42);
        const cut = { frame: whole.toBytes(), segments: whole.toFragments(maxPayloadLen & ~7) };
        sendLarge(t, bench, {
          params: { proto: 'ipv4' },
          ...cut,
          source,
          l3Offset: 14,
          payloadOffset: 34,
          maxPayloadLen,
        });
      }
    });
  }

  [800, 500, 288].forEach((maxPayloadLen, more) => {
    onEveryLink(`lso_send_custom_eth_723_${maxPayloadLen}_${source}`, (t, bench) => {
      const payload = Uint8Array.from({ length: 723 - 22 }, (_, i) => i % 251);
      for (const [fields, numbers] of CUSTOM_NUMBERS) {
        const segments = numbers[more].map((number, i) =>
          customFrame(number, payload.subarray(i * maxPayloadLen, (i + 1) * maxPayloadLen)),
        );
        const frame = customFrame(FIRST_NUMBER, payload);
        sendLarge(t, bench, {
          params: { proto: 'custom', fields },
          frame,
          segments,
          source,
          payloadOffset: 22,
          maxPayloadLen,
        });
      }
    });
  });
}
