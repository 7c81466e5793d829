import test from 'ava';
import { buildFrame } from 'odp-emu';
import { instance } from '../support/instance.js';
import { ERROR_FLAGS, FLAGS, pattern } from '../support/packet-state.js';

const LEADING_BYTES = [0, 2, 8, 12, 19, 36, 64, 120, 207];
const ALL_CHECKSUMS = { ipv4: true, udp: true, tcp: true, sctp: true };
const ETHER_TYPES = { ipv4: 0x0800, ipv6: 0x86dd, arp: 0x0806 };
const [AH, ESP] = [51, 50];
const BROADCAST = 'ff:ff:ff:ff:ff:ff';

const eth = (options) => buildFrame().eth(options);
const udp = (front) => front.udp().payload(24).toBytes();
const tcp = (front) => front.tcp().payload(24).toBytes();
const IPSEC_HEADER = Uint8Array.of(59, 4, ...pattern(22));
const ipsec = (ip) => ip.payload(IPSEC_HEADER).toBytes();
const fragments = eth().ipv4().udp().payload(100).toFragments(64);
const RECORD_ROUTE_AND_NOP = Uint8Array.of(7, 7, 4, 0, 0, 0, 0, 1);

/** The same frame with a length field and an LLC/SNAP header in place of the bare EtherType. */
function withSnap(frame) {
  const length = frame.length - 14 + 8;
  return Uint8Array.of(...frame.subarray(0, 12), length >> 8, length, 0xaa, 0xaa, 3, 0, 0, 0, ...frame.subarray(12));
}

/** Parses `frame` behind each count of leading bytes, and hands `inspect` each packet. */
function parseAtOffsets(t, frame, { skip = 0, ...options }, inspect) {
  const { odp, pool } = instance(t, { pool: { num: 4 } });
  const packets = odp.packet;
  for (const lead of LEADING_BYTES) {
    const packet = packets.from(pool, Buffer.concat([pattern(lead), frame]));
    t.deepEqual([packets.l3ChecksumStatus(packet), packets.l4ChecksumStatus(packet)], ['unknown', 'unknown']);
    t.true(packets.parse(packet, { lastLayer: 'l4', offset: lead + skip, ...options }));
    inspect(packets, packet, lead);
    packets.free(packet);
  }
}

/** `flags` are all that must be set, beside those that only say that a layer is there. */
const parses = test.macro((t, frame, flags, l4Type, options = {}) => {
  const expected = flags.split(' ');
  parseAtOffsets(t, frame, options, (packets, packet) => {
    const found = [...FLAGS, ...ERROR_FLAGS].filter((flag) => !/^l\d$/.test(flag) && packets.has(packet, flag));
    t.deepEqual(found.sort(), expected.sort());
    t.is(packets.l2Type(packet), expected.includes('eth') ? 'eth' : undefined);
    t.is(packets.l3Type(packet), ETHER_TYPES[expected.find((flag) => flag in ETHER_TYPES)]);
    t.is(packets.l4Type(packet), l4Type);
    t.is(packets.l4ChecksumStatus(packet), options.checksums ? 'ok' : 'unknown');
  });
});

const verified = { lastLayer: 'all', checksums: ALL_CHECKSUMS };
const multicast4 = eth({ dst: '01:00:5e:01:02:03' }).ipv4({ dst: '239.1.2.3' });
const multicast6 = eth({ dst: '33:33:00:00:00:01' }).ipv6({ dst: 'ff02::1' });
const broadcast4 = eth({ dst: BROADCAST }).ipv4({ dst: '255.255.255.255' });
const qinq = eth().vlan({ id: 1, tpid: 0x88a8 }).vlan({ id: 2 });
const arp = eth({ dst: BROADCAST }).arp().toBytes({ padTo: 60 });
const recordRoute = eth().ipv4({ options: RECORD_ROUTE_AND_NOP }).icmp().toBytes();

test('parse_eth_ipv4_udp', parses, udp(eth().ipv4()), 'eth ipv4 udp', 17, verified);
test('parse_eth_snap_ipv4_udp', parses, withSnap(udp(eth().ipv4())), 'eth ipv4 udp', 17, verified);
test('parse_ipv4_udp', parses, udp(eth().ipv4()), 'ipv4 udp', 17, { proto: 'ipv4', skip: 14 });
test('parse_eth_ipv4_tcp', parses, tcp(eth().ipv4()), 'eth ipv4 tcp', 6);
test('parse_eth_ipv6_udp', parses, udp(eth().ipv6()), 'eth ipv6 udp', 17);
test('parse_eth_ipv6_tcp', parses, tcp(eth().ipv6()), 'eth ipv6 tcp', 6, { lastLayer: 'all' });
test('parse_eth_vlan_ipv4_udp', parses, udp(eth().vlan({ id: 23 }).ipv4()), 'eth vlan ipv4 udp', 17);
test('parse_eth_vlan_ipv6_udp', parses, udp(eth().vlan({ id: 23 }).ipv6()), 'eth vlan ipv6 udp', 17);
test('parse_eth_vlan_qinq_ipv4_udp', parses, udp(qinq.ipv4()), 'eth vlan vlanQinq ipv4 udp', 17);
test('parse_eth_arp', parses, arp, 'eth ethBcast ethMcast arp', undefined);
test('parse_eth_ipv4_icmp', parses, eth().ipv4().icmp().toBytes(), 'eth ipv4 icmp', 1);
test('parse_eth_ipv6_icmp', parses, eth().ipv6().icmpv6().toBytes(), 'eth ipv6 icmp', 58);
test('parse_eth_ipv4_sctp', parses, eth().ipv4().sctp().payload(16).toBytes(), 'eth ipv4 sctp', 132);
test('parse_eth_ipv4_ipsec_ah', parses, ipsec(eth().ipv4({ protocol: AH })), 'eth ipv4 ipsec', AH);
test('parse_eth_ipv4_ipsec_esp', parses, ipsec(eth().ipv4({ protocol: ESP })), 'eth ipv4 ipsec', ESP);
test('parse_eth_ipv6_ipsec_ah', parses, ipsec(eth().ipv6({ protocol: AH })), 'eth ipv6 ipsec', AH);
test('parse_eth_ipv6_ipsec_esp', parses, ipsec(eth().ipv6({ protocol: ESP })), 'eth ipv6 ipsec', ESP);
test('parse_mcast_eth_ipv4_udp', parses, udp(multicast4), 'eth ethMcast ipv4 ipMcast udp', 17);
test('parse_bcast_eth_ipv4_udp', parses, udp(broadcast4), 'eth ethBcast ethMcast ipv4 ipBcast udp', 17);
test('parse_mcast_eth_ipv6_udp', parses, udp(multicast6), 'eth ethMcast ipv6 ipMcast udp', 17);
test('parse_eth_ipv4_udp_first_frag', parses, fragments[0], 'eth ipv4 ipfrag udp', 17);
test('parse_eth_ipv4_udp_last_frag', parses, fragments.at(-1), 'eth ipv4 ipfrag udp', 17);
test('parse_eth_ipv4_rr_nop_icmp', parses, recordRoute, 'eth ipv4 ipopt icmp', 1);

test('parse_result: one call gives what the single ones do', (t) => {
  const frame = udp(eth().vlan({ id: 23 }).ipv6());
  parseAtOffsets(t, frame, { lastLayer: 'all' }, (packets, packet, lead) => {
    const { flags, ...rest } = packets.parseResult(packet);
    t.true([...FLAGS, ...ERROR_FLAGS].every((flag) => flags[flag] === packets.has(packet, flag)));
    t.is(FLAGS.filter((flag) => flags[flag]).join(' '), 'l2 l3 l4 eth vlan ipv6 udp');
    const offsets = [packets.l2Offset(packet), packets.l3Offset(packet), packets.l4Offset(packet)];
    t.deepEqual(offsets, [lead, lead + 18, lead + 58]);
    t.deepEqual(rest, {
      ...{ len: lead + frame.length, l2Offset: offsets[0], l3Offset: offsets[1], l4Offset: offsets[2] },
      ...{ l3ChecksumStatus: 'unknown', l4ChecksumStatus: 'unknown' },
      ...{ l2Type: 'eth', l3Type: ETHER_TYPES.ipv6, l4Type: 17 },
    });
  });
});
