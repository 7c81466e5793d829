import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildFrame, formatIpv4, writeCapture } from 'odp-emu';
import { Random } from '../../dist/base/random.js';
import { execute, forwardingRate, odpEmu } from '../harness.js';

const ROUTES = 1_000_000;
const FRAMES = 1_000_000;
const IPV4_DESTINATION = 30;
/** About the mix of the Internet's table, with a few host routes. */
const LENGTHS = [16, 19, 20, 21, 22, 22, 23, 23, 24, 24, 24, 24, 24, 24, 24, 24, 24, 24, 28, 32];

function* randomFrames(random) {
  const frame = buildFrame().ipv4().udp().payload(18).toBytes();
  for (let i = 0; i < FRAMES; i++) {
    random.fill(frame.subarray(IPV4_DESTINATION, IPV4_DESTINATION + 4));
    yield frame;
  }
}

export default async function l3fwd(bench) {
  const [routes, capture] = ['routes', 'random.pcap'].map((name) => join(bench.folder, name));
  const random = new Random(1);
  const route = () =>
    `${formatIpv4(random.fill(new Uint8Array(4)))}/${LENGTHS[random.below(LENGTHS.length)]} ${1 + random.below(2)}`;
  writeFileSync(routes, ['default 1', ...Array.from({ length: ROUTES }, route)].join('\n'));
  writeCapture(capture, randomFrames(random));
  const ports = (keys) => ['-i', `pcap:in=${capture}:${keys},null:1,null:2`];
  const endless = [...ports('loops=0'), '-t', '2'];
  await bench.compare({
    work: 'l3fwd, 1 M routes, random destinations from a file',
    unit: 'Mpps',
    ours: () => forwardingRate('l3fwd', ...endless, '--routes', routes),
    peers: [{ name: 'l2fwd on the same ports', measure: () => forwardingRate('l2fwd', ...endless), reach: 0.2 }],
  });
  await bench.compare({
    work: 'l3fwd loading 1 M routes, whole process',
    unit: 's',
    ours: async () => (await execute([...odpEmu, 'l3fwd', ...ports('limit=1'), '--routes', routes])).seconds,
  });
}
