// node scripts/soak.js [PACKETS]
// Forwards a billion packets with every fault on, then checks the accounts, the counters and the memory.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildFrame, createOdp, faults, writeCapture } from 'odp-emu';

const PACKETS = Number(process.argv[2] ?? 1e9);
const FRAME_BYTES = 60;
const MIB = 2 ** 20;
const MOST_GROWTH_MIB = 16;
const FAULTS = {
  direction: 'both',
  loss: 0.001,
  duplicate: 0.001,
  reorder: 0.001,
  corrupt: 0.001,
  short: 0.01,
  delayNs: 20_000,
  jitterNs: 5_000,
  bitsPerSecond: 100e9,
  flap: { upNs: 1e9, downNs: 1e6 },
};

function openEndlessCapture(odp) {
  const folder = mkdtempSync(join(tmpdir(), 'odp-emu-'));
  try {
    const frame = buildFrame().ipv4().udp().toBytes({ padTo: FRAME_BYTES });
    writeCapture(join(folder, 'in.pcap'), new Array(10_000).fill(frame));
    const keys = { in: join(folder, 'in.pcap'), loops: '0', limit: `${PACKETS}` };
    const port = odp.pktio.open('pcap', odp.pool.create('packets', { num: 16384 }), {
      keys,
      wrappers: [faults(FAULTS)],
    });
    port.configure({ parser: 'none' });
    return port;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const odp = createOdp({ checks: false });
const port = openEndlessCapture(odp);
/** Counted apart from the library, in a type that cannot round or wrap. */
let passed = 0n;
const pipeline = odp.pipeline({ ports: [port], stages: [{ process: (_, count) => void (passed += BigInt(count)) }] });
const residentMib = [];
const sampler = setInterval(() => residentMib.push(process.memoryUsage.rss() / MIB), 100);
port.start();
const { received, created, sent, dropped, held, seconds } = await pipeline.run();
clearInterval(sampler);
const stats = port.stats();
// It throws if a packet has leaked.
odp.close();

const warm = residentMib.slice(residentMib.length / 10);
const [least, most] = [Math.min(...warm), Math.max(...warm)];
console.log({ received, created, sent, dropped, held, seconds, inOctets: stats.inOctets });
console.log(`resident after the first tenth of the run: ${least.toFixed(0)} to ${most.toFixed(0)} MiB`);

assert.equal(received, PACKETS);
assert.equal(held, 0);
assert.equal(
  received + created,
  Object.values(dropped).reduce((total, count) => total + count, sent),
);
assert.equal(BigInt(stats.inPackets), passed);
assert.equal(BigInt(stats.outPackets), passed);
assert.equal(BigInt(stats.inOctets), passed * BigInt(FRAME_BYTES));
assert.ok(stats.inOctets > 2 ** 32, 'too few packets for a counter to pass 2^32');
assert.ok(most - least < MOST_GROWTH_MIB, 'memory grew');
console.log('The accounts balance, the counters are exact and memory is flat.');
