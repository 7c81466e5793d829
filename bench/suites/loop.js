import { execute, forwardingRate, median } from '../harness.js';

const TESTPMD =
  'dpdk-testpmd -l 0,1 --no-pci --no-huge -m 512 --no-telemetry --no-shconf --vdev net_ring0 -- ' +
  '--forward-mode=mac --tx-first --port-topology=loop --total-num-mbufs 8192 --stats-period 1';

async function testpmdRate() {
  const { stdout } = await execute(TESTPMD.split(' '), { interruptAfter: 4, anyStatus: true });
  const rates = [...stdout.matchAll(/Tx-pps:\s+(\d+)/g)].map(([, rate]) => Number(rate) / 1e6).filter(Boolean);
  if (rates.length === 0) throw new Error(`testpmd printed no rate:\n${stdout}`);
  return median(rates);
}

export default async function loop(bench) {
  await bench.compare({
    work: 'l2fwd --if loop0',
    unit: 'Mpps',
    ours: () => forwardingRate('l2fwd', '--if', 'loop0', '-t', '3'),
    peers: [{ name: 'testpmd on net_ring', needs: 'dpdk-testpmd', measure: testpmdRate, reach: 0.8 }],
  });
}
