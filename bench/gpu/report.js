// node bench/gpu/report.js FILE.json [PLOT.svg]: judges what `card.js` measured, beside the emulator's predictions.
import { readFileSync, writeFileSync } from 'node:fs';
import { median } from '../harness.js';
import { plot } from './plot.js';
import { measure } from './run.js';
import { WORKLOADS } from './workloads.js';

/** The sizes to which the emulator's default profile was fitted. */
const CALIBRATED = [128, 1024, 4096, 8192];

const [path, plotPath] = process.argv.slice(2);
const data = JSON.parse(readFileSync(path, 'utf8'));
const copyGbps = median(data.copyGbps);
const points = data.points.map((point) => ({ ...point, series: point.mode ?? 'cpu', mpps: median(point.mpps) }));
const gbps = ({ work, mpps }) => (mpps * WORKLOADS[work].frameBytes * 8) / 1000;
const best = (work, series) =>
  points.filter((it) => it.work === work && it.series === series).reduce((top, it) => (it.mpps > top.mpps ? it : top));

console.log(`${data.card}, ${data.host}, Node ${data.node}; pinned copies ${copyGbps} Gbit/s`);
for (const work of Object.keys(WORKLOADS)) {
  for (const series of ['in-place', 'persistent', 'staged', 'cpu']) {
    const top = best(work, series);
    const ratios = `${(gbps(top) / copyGbps).toFixed(2)}x copies, ${(top.mpps / best(work, 'cpu').mpps).toFixed(1)}x CPU`;
    console.log(
      `${work}, ${series}, best at ${top.batch}: ${top.mpps} Mpps, ${gbps(top).toFixed(0)} Gbit/s, ${ratios}`,
    );
  }
}
for (const { work, series, medianUs, p99Us } of points.filter(({ batch }) => batch === 32)) {
  console.log(`${work}, ${series}, one burst of 32: median ${medianUs} us, p99 ${p99Us} us`);
}

const predictions = [];
for (const { work, series, batch, mpps } of points) {
  if (work === 'match' || series !== 'in-place' || batch < 64) continue;
  const predicted = await measure({ measure: 'throughput', work, device: 'emulated', batch });
  predictions.push({ work, series: 'predicted', batch, ...predicted });
  const error = `${(100 * (predicted.mpps / mpps - 1)).toFixed(0)}%${CALIBRATED.includes(batch) ? ' (calibrated)' : ''}`;
  console.log(`${work}, batch ${batch}: predicted ${predicted.mpps} Mpps, measured ${mpps}, off by ${error}`);
}
if (plotPath) writeFileSync(plotPath, plot(data.card, WORKLOADS, [...points, ...predictions]));
