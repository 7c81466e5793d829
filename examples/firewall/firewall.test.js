import test from 'ava';
import { buildFrame } from 'odp-emu';
import { assertCounters, assertPacket, replay } from 'odp-emu/ava';

const here = (name) => new URL(name, import.meta.url);
const stages = [here('firewall.ts')];

test('the output is the golden capture', replay, { in: here('traffic.pcap'), stages, expect: here('golden.pcap') });

test('each drop has its reason', async (t) => {
  const run = await replay(t, { in: here('traffic.pcap'), stages });
  assertCounters(t, run, { received: 10, sent: 7, dropped: { 'closed-port': 2, 'not-ip': 1 } });
});

test('a VLAN tag does not get telnet through', async (t) => {
  const tagged = buildFrame().vlan({ id: 7 }).ipv4();
  const run = await replay(t, { in: [tagged.tcp({ dstPort: 23 }), tagged.tcp({ dstPort: 443 })], stages });
  assertCounters(t, run, { sent: 1 });
  assertPacket(t, run.output()[0], { 'vlan.id': 7, 'tcp.dstport': 443 });
});
