import test from 'ava';
import { buildFrame, Frame, ipv4Number } from 'odp-emu';
import { FRAME_SHAPES } from '../support/frames.js';
import { instance } from '../support/instance.js';

const EDITS = [
  ['ip.src', '203.0.113.9'],
  ['ip.dst', 5],
  ['ip.dsfield.dscp', 46],
  ['ip.ttl', 200],
  ['tcp.dstport', 1],
  ['ipv6.dst', '::5'],
  ['udp.srcport', 7],
  ['tcp.seq', 1],
  ['sctp.dstport', 8],
  ['eth.src', '02:00:00:00:00:09'],
];
const NUMBERS = ['ip.dst', 'ip.ttl', 'ip.flags.df', 'udp.dstport', 'tcp.srcport', 'udp.length', 'ipv6.hlim'];

/** A packet whose first segment holds `first` bytes of the frame. */
function splitPacket(odp, pool, frame, first) {
  const packet = odp.packet.from(pool, frame.subarray(first));
  odp.packet.extendHead(packet, odp.packet.headroom(packet) + first);
  odp.packet.truncHead(packet, odp.packet.len(packet) - frame.length);
  odp.packet.copyFromMem(packet, 0, frame);
  return packet;
}

test('fields, flows and the parser give the same on a packet in segments', (t) => {
  const { odp, pool } = instance(t);
  const { packet: packets } = odp;
  const observe = (packet) => {
    packets.parse(packet, { checksums: { ipv4: true, udp: true, tcp: true } });
    const seen = [
      String(packets.flow(packet)),
      NUMBERS.map((name) => packets.get(packet, name)),
      packets.parseResult(packet),
    ];
    for (const [name, value] of EDITS) packets.set(packet, name, value);
    seen.push(packets.fixChecksums(packet), packets.summary(packet), packets.toBytes(packet));
    packets.free(packet);
    return seen;
  };
  for (const [name, frame] of Object.entries(FRAME_SHAPES)) {
    const whole = observe(packets.from(pool, frame));
    const edited = new Frame(frame.slice());
    for (const [field, value] of EDITS) edited.set(field, value);
    t.deepEqual(whole.slice(-3), [0, String(edited), edited.bytes], name);
    for (const first of [1, 13, 27, 37]) {
      const packet = splitPacket(odp, pool, frame, first);
      t.is(packets.segLen(packet), first);
      t.deepEqual(observe(packet), whole, name);
    }
  }
});

test('a flow is of the outermost IP header, and has ports only where the packet does', (t) => {
  const { odp, pool } = instance(t);
  const flowOf = (frame) => {
    const packet = odp.packet.from(pool, frame);
    const flow = odp.packet.flow(packet);
    odp.packet.free(packet);
    return flow;
  };
  t.like(flowOf(FRAME_SHAPES.udp), { version: 4, src: ipv4Number('192.0.2.1'), protocol: 17, dstPort: 40001 });
  t.is(String(flowOf(FRAME_SHAPES.tagged)), '17 192.0.2.1:40000 > 198.51.100.1:40001');
  t.is(String(flowOf(FRAME_SHAPES.routed)), '17 [2001:db8::1]:40000 > [2001:db8::2]:40001');
  t.is(String(flowOf(FRAME_SHAPES.icmpError)), '1 192.0.2.1 > 198.51.100.1');
  t.is(String(flowOf(FRAME_SHAPES.ipInIp)), '41 192.0.2.1 > 198.51.100.1');
  t.is(String(flowOf(FRAME_SHAPES.vxlan)), '17 192.0.2.1:40000 > 198.51.100.1:4789');
  t.is(String(flowOf(buildFrame().ipv4().udp().payload(40).toFragments(24)[1])), '17 192.0.2.1 > 198.51.100.1');
  t.is(flowOf(FRAME_SHAPES.arp), undefined);
});
