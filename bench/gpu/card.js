// node bench/gpu/card.js FILE.json: measures the offload stage on a CUDA card. `report.js` then judges and plots it.
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { measure } from './run.js';

const BATCHES = [32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384];
const SERIES = [
  { device: 'cuda', mode: 'in-place', batches: BATCHES },
  { device: 'cuda', mode: 'persistent', batches: BATCHES.slice(0, 6) },
  { device: 'cuda', mode: 'staged', batches: [1024] },
  { device: 'cpu', batches: [32, 256, 2048, 16384] },
];

const [path] = process.argv.slice(2);
if (!path) throw new Error('name the JSON file to write');
const { card, gbps: copyGbps } = await measure({ measure: 'copyRate', device: 'cuda' });
const points = [];
for (const work of ['macswap', 'checksum', 'match']) {
  for (const { batches, ...series } of SERIES) {
    for (const batch of batches) {
      const setting = { work, ...series, batch };
      const rate = await measure({ measure: 'throughput', seconds: 0.5, ...setting });
      const delay = await measure({ measure: 'latency', seconds: 0.2, ...setting });
      points.push({ ...setting, ...rate, ...delay });
      console.log(Object.values(points.at(-1)).join('\t'));
      writeFileSync(
        path,
        JSON.stringify({ card, host: cpus()[0].model, node: process.versions.node, copyGbps, points }),
      );
    }
  }
}
