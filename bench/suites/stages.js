import { join } from 'node:path';
import { benchCapture } from '../captures.js';
import { execute, forwardingRate, odpEmu } from '../harness.js';

const FIELDS = ['frame.time_epoch', 'ip.src', 'ip.dst', 'udp.srcport', 'udp.dstport'];
const STAGES = [
  ['reading the 5-tuple', join(import.meta.dirname, '../stages/five-tuple.ts'), 0.6],
  ['ttl-dec', 'ttl-dec'],
  ['set', 'set=ip.dst=10.9.9.9'],
];

export default async function stages(bench) {
  const toNull = async (...flags) => {
    const path = await benchCapture(bench, 'million.pcap', 1e6);
    return forwardingRate('l2fwd', '-i', `pcap:in=${path}:loops=0,null:1`, '-t', '1', ...flags);
  };
  for (const [name, stage, reach] of STAGES) {
    await bench.compare({
      work: `pcap to null through a stage: ${name}`,
      unit: 'Mpps',
      ours: () => toNull('--stage', stage),
      peers: [{ name: 'no stage', measure: () => toNull(), reach }],
    });
  }

  const printing = (command) => async () => {
    const path = await benchCapture(bench, 'dumped.pcap', 1e5);
    return (await execute(['sh', '-c', '"$@" >/dev/null', '-', ...command(path)])).seconds;
  };
  const tshark = printing((path) => ['tshark', '-n', '-r', path, '-Tfields', ...FIELDS.map((field) => `-e${field}`)]);
  await bench.compare({
    work: 'dump of five fields, 100,000 frames',
    unit: 's',
    ours: printing((path) => [...odpEmu, 'dump', path, '--fields', FIELDS.join()]),
    peers: [{ name: 'tshark', needs: 'tshark', measure: tshark }],
  });
}
