import { join } from 'node:path';
import test from 'ava';
import { buildFrame } from 'odp-emu';
import { readAll, scratchCapture } from '../support/captures.js';
import { runCommand } from '../support/command.js';
import { scratchFolder } from '../support/files.js';

const udp = (src, dstPort) => buildFrame().ipv4({ src }).udp({ dstPort }).payload(18).toBytes();
const SIX = buildFrame()
  .eth({ dst: '02:aa:bb:cc:dd:ee' })
  .ipv6({ src: '2001:db8:1::5' })
  .tcp({ dstPort: 443 })
  .toBytes();
const FRAMES = [udp('10.10.10.1', 53), udp('10.10.10.10', 80), udp('10.10.10.10', 53), udp('10.9.0.1', 53), SIX];

async function classify(t, flags, frames = FRAMES) {
  const result = await runCommand(['classifier', '--in', scratchCapture(t, frames), '--json', ...flags.split(' ')]);
  if (result.status === 2) return result;
  const report = JSON.parse(result.stdout);
  return { ...result, report, counts: Object.fromEntries(report.classes.map(({ name, packets }) => [name, packets])) };
}

const ODP_POLICIES =
  '-p ODP_PMR_SIP_ADDR:10.10.10.0:0xFFFFFF00:queue1 -p ODP_PMR_SIP_ADDR:10.10.10.10:0xFFFFFFFF:queue1:queue2';

test("ODP's policies chain, and the default mode drops", async (t) => {
  const { status, counts, report } = await classify(t, `${ODP_POLICIES} -P -C queue2:2 -C DefaultCos:2`);
  t.is(status, 0);
  t.deepEqual(counts, { queue1: 1, queue2: 2, DefaultCos: 2 });
  t.like(report, { received: 5, sent: 0, dropped: { 'drop-mode': 5 }, leaked: 0, warnings: [] });
});

test('every form of value is read', async (t) => {
  const policies = [
    'ODP_PMR_DMAC:02-aa-bb-cc-dd-00:ffffffffff00:mac',
    'sip6Addr:[2001:db8:1::]/48:mac:six',
    'dip6Addr:[2001:db8::]..[2001:db8::9]:six:range',
    'ODP_PMR_CUSTOM_L3:12:0a09:ffff:custom',
    'udpDport:50..60:dns',
  ];
  const { counts } = await classify(t, policies.map((policy) => `-p ${policy}`).join(' '));
  t.deepEqual(counts, { mac: 0, six: 0, range: 1, custom: 1, dns: 2, DefaultCos: 1 });
});

test('an unmet minimum exits 1', async (t) => {
  const { status, stderr } = await classify(t, `${ODP_POLICIES} -C queue1:2`);
  t.is(status, 1);
  t.regex(stderr, /class queue1 got 1 packets, and -C asks for at least 2/);
});

test('echo swaps MAC and IPv4 addresses, also from a vector that never fills', async (t) => {
  const out = join(scratchFolder(t), 'out.pcap');
  const frame = (eth, ip) => buildFrame().eth(eth).ipv4(ip).udp({ dstPort: 53 }).toBytes();
  const [a, b, x, y] = ['02:00:00:00:00:0a', '04:01:02:03:04:0b', '10.0.0.1', '192.0.2.7'];
  const flags = `-m 1 --out ${out} -p udpDport:53:0xffff:dns -q dns:default:ODP_SCHED_SYNC_ATOMIC:ODP_AEP_TYPE_NONE:0:4`;
  await classify(t, flags, [frame({ src: a, dst: b }, { src: x, dst: y })]);
  t.deepEqual(readAll(out).frames, [Buffer.from(frame({ src: b, dst: a }, { src: y, dst: x }))]);
});

test('with the classifier off, no class gets a packet and faulty ones are dropped', async (t) => {
  const { counts, report, stderr } = await classify(t, '-e 0 -v -m 1', [FRAMES[0], FRAMES[0].with(14, 0x85)]);
  t.deepEqual(counts, { DefaultCos: 0 });
  t.like(report, { sent: 1, dropped: { 'parse-error': 1 } });
  t.regex(stderr, /queue pcap-in-0\n0000 {2}02 00/);
});

for (const clock of ['real', 'virtual']) {
  test(`workers on the ${clock} clock lose nothing with small pools`, async (t) => {
    const flags = `${ODP_POLICIES} -c 2 --clock ${clock} -m 1 -s 256 --loop 400 -q queue2:0:ordered`;
    const { counts, report } = await classify(t, flags);
    t.deepEqual(counts, { queue1: 400, queue2: 800, DefaultCos: 800 });
    t.like(report, { sent: 2000, held: 0, leaked: 0 });
  });
}

for (const [flags, message] of Object.entries({
  '-p ODP_PMR_NONE:1:1:a': /the term of -p must be one of len/,
  '-p udpDport:53:a': /-p must be TERM/,
  '-p udpDport:99999:0xffff:a': /udpDport must be a whole number from 0 to 65535/,
  '-p udpDport:53:0xffff:nowhere:a': /the source class of -p must be one of a, DefaultCos/,
  '-C other:1': /the class of -C/,
})) {
  test(`${flags} is bad usage`, async (t) => {
    const { status, stderr } = await classify(t, flags);
    t.is(status, 2);
    t.regex(stderr, message);
  });
}
