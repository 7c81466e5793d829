import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buildFrame, writeCapture } from 'odp-emu';
import { execute, odpEmu } from './harness.js';

/** Seven short, four medium and one long frame in twelve, each without its FCS. */
export const IMIX = [60, 590, 60, 60, 590, 60, 1514, 60, 590, 60, 60, 590];
const SEED_FRAMES = 12_000;

/** The path of a capture of `count` UDP frames of many flows, 1 us apart. It is made once for each `name`. */
export async function benchCapture(bench, name, count, lengths = [60]) {
  const path = join(bench.folder, name);
  if (existsSync(path)) return path;
  const seed = join(bench.folder, 'seed.pcap');
  const frames = Array.from({ length: Math.min(count, SEED_FRAMES) }, (_, i) => ({
    bytes: buildFrame()
      .ipv4({ id: i })
      .udp({ srcPort: 1024 + i, dstPort: 9 })
      .payload(lengths[i % lengths.length] - 42)
      .toBytes(),
    time: 1_700_000_000_000_000_000n + BigInt(i) * 1000n,
  }));
  writeCapture(seed, frames);
  await execute([...odpEmu, 'run', '--in', seed, '--loop', '0', '--limit', `${count}`, '--out', path, '--res', 'us']);
  return path;
}
