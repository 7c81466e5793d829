import { createHash } from 'node:crypto';
import { buildFrame, parseIpv6 } from 'odp-emu';

/** Random-looking bytes that depend on `seed` alone. */
export function noise(length, seed) {
  return new Uint8Array(createHash('shake128', { outputLength: length }).update(String(seed)).digest());
}

const bytes = (...values) => Uint8Array.from(values);
const ipv4 = buildFrame().ipv4();
const ipv6 = buildFrame().ipv6();
const hop = parseIpv6('2001:db8::7');

/** A well-formed frame of each shape that the parser and the field table know. */
export const FRAME_SHAPES = Object.fromEntries(
  Object.entries({
    udp: ipv4.udp().payload(7),
    tcp: ipv4.tcp({ flags: 'PA', seq: 2 ** 31, ack: 9, options: bytes(1, 1, 1) }).payload(301),
    sctp: ipv4.sctp({ verificationTag: 5 }).payload(bytes(11, 0, 0, 4)),
    icmp: ipv4.icmp({ id: 1, seq: 2 }).payload(5),
    arp: buildFrame().arp(),
    udp6: ipv6.udp().payload(3),
    tcp6: buildFrame().ipv6({ flowLabel: 0xabcde, dscp: 46, src: '::ffff:1.2.3.4', dst: '1:0:0:2::3' }).tcp(),
    icmp6: ipv6.icmpv6({ id: 3, seq: 4 }).payload(4),
    tagged: buildFrame().vlan({ tpid: 0x88a8, id: 1 }).vlan({ id: 2, priority: 5 }).vlan({ id: 3 }).ipv4().udp(),
    snap: buildFrame()
      .eth({ type: 36 })
      .payload(bytes(0xaa, 0xaa, 3, 0, 0, 0, 8, 0))
      .ipv4()
      .udp(),
    mpls: buildFrame().mpls({ label: 100 }).mpls({ label: 200, exp: 3 }).ipv6().udp(),
    pppoe: buildFrame()
      .eth({ type: 0x8864 })
      .payload(bytes(0x11, 0, 0, 1, 0, 30, 0, 0x21))
      .ipv4()
      .udp(),
    sourceRoute: buildFrame()
      .ipv4({ options: bytes(131, 11, 4, 10, 0, 0, 1, 10, 0, 0, 2) })
      .tcp(),
    routed: ipv6
      .ipv6Extension('hopByHop')
      .ipv6Extension('routing', bytes(0, 1, 0, 0, 0, 0, ...hop))
      .udp(),
    homeAddress: ipv6.ipv6Extension('destination', bytes(1, 2, 0, 0, 201, 16, ...hop)).udp(),
    ipInIp: ipv4.ipv6().tcp(),
    gre: buildFrame()
      .ipv4({ protocol: 47 })
      .payload(bytes(0x20, 0, 8, 0, 0, 0, 0, 7))
      .ipv4({ ttl: 9 })
      .udp(),
    vxlan: ipv4
      .udp({ dstPort: 4789 })
      .payload(bytes(8, 0, 0, 0, 0, 0, 5, 0))
      .eth()
      .ipv4({ ttl: 9 })
      .tcp(),
    geneve: ipv4
      .udp({ dstPort: 6081 })
      .payload(bytes(0, 0, 0x65, 0x58, 0, 0, 5, 0))
      .eth()
      .ipv6()
      .tcp(),
    gtp: ipv4
      .udp({ dstPort: 2152 })
      .payload(bytes(0x30, 255, 0, 40, 0, 0, 0, 1))
      .ipv4()
      .tcp(),
    icmpError: ipv4.icmp({ type: 11 }).ipv4({ ttl: 1 }).udp().payload(8),
  }).map(([name, frame]) => [name, frame.toBytes()]),
);

/** The offsets at which two frames of one length differ. */
export const changedOffsets = (before, after) => [...before.keys()].filter((at) => before[at] !== after[at]);
