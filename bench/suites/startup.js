import { join } from 'node:path';
import { benchCapture } from '../captures.js';
import { execute, median, odpEmu } from '../harness.js';

const REPEATS = 5;

async function milliseconds(command) {
  const times = [];
  for (let i = 0; i < REPEATS; i++) times.push((await execute(command)).seconds * 1000);
  return median(times);
}

export default async function startup(bench) {
  const input = await benchCapture(bench, 'hundred.pcap', 100);
  const replay = [...odpEmu, 'run', '--in', input, '--out', join(bench.folder, 'out.pcap')];
  for (const [work, command] of [
    ['a 100-packet replay, whole process', replay],
    ['the same with --expect, on the virtual clock', [...replay, '--expect', input, '--clock', 'virtual']],
  ]) {
    await bench.compare({
      work,
      unit: 'ms',
      ours: () => milliseconds(command),
      peers: [{ name: 'node -e 0', measure: () => milliseconds([process.execPath, '-e', '0']), reach: 1 / 3 }],
    });
  }
}
