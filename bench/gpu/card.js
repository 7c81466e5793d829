// node bench/gpu/card.js FILE.json: measures the offload stage on a CUDA card, for `report.js` to judge and plot.
// Each run adds one round to the file, so that a busy spell on the host touches only one figure of each point.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { measure } from './run.js';

const BATCHES = [32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384];
const SERIES = [
  { device: 'cuda', mode: 'in-place', batches: BATCHES },
  { device: 'cuda', mode: 'persistent', batches: BATCHES.slice(0, 6) },
  { device: 'cuda', mode: 'staged', batches: [1024] },
  { device: 'cpu', batches: [32, 1024, 16384] },
];

const [path] = process.argv.slice(2);
if (!path) throw new Error('name the JSON file to write');
const allPoints = ['macswap', 'checksum', 'match'].flatMap((work) =>
  SERIES.flatMap(({ batches, ...series }) => batches.map((batch) => ({ work, ...series, batch, mpps: [] }))),
);
const { copyGbps = [], points = allPoints } = existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : {};
const { card, gbps } = await measure({ measure: 'copyRate', device: 'cuda' });
copyGbps.push(gbps);
for (const point of points) {
  point.mpps.push((await measure({ ...point, measure: 'throughput', seconds: 0.4 })).mpps);
  if (copyGbps.length === 1) Object.assign(point, await measure({ ...point, measure: 'latency', seconds: 0.2 }));
}
writeFileSync(path, JSON.stringify({ card, host: cpus()[0].model, node: process.versions.node, copyGbps, points }));
