// Writes traffic.pcap, the capture that the firewall is tested on.
import { join } from 'node:path';
import { buildFrame, writeCapture } from 'odp-emu';

const request = buildFrame().ipv4({ src: '192.0.2.10', dst: '198.51.100.1' });
const reply = buildFrame().ipv4({ src: '198.51.100.1', dst: '192.0.2.10' });
const request6 = buildFrame().ipv6({ src: '2001:db8::10', dst: '2001:db8::1' });

const frames = [
  buildFrame().arp(),
  request.udp({ srcPort: 50000, dstPort: 53 }).payload(24),
  reply.udp({ srcPort: 53, dstPort: 50000 }).payload(40),
  request.tcp({ srcPort: 50001, dstPort: 443, flags: 'S' }),
  reply.tcp({ srcPort: 443, dstPort: 50001, flags: 'SA' }),
  request.tcp({ srcPort: 50002, dstPort: 23, flags: 'S' }),
  request.icmp().payload(32),
  request6.tcp({ srcPort: 50003, dstPort: 443, flags: 'S' }),
  request6.udp({ srcPort: 50004, dstPort: 161 }).payload(30),
  buildFrame().eth({ type: 0x88b5 }).payload(46),
];

const start = 1_700_000_000_000_000_000n;
writeCapture(
  join(import.meta.dirname, 'traffic.pcap'),
  frames.map((frame, index) => ({ bytes: frame.toBytes(), time: start + BigInt(index) * 1_000_000n })),
);
