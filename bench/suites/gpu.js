import { forwardingRate } from '../harness.js';

const l2fwd = (...flags) => forwardingRate('l2fwd', '--if', 'loop0', '-t', '2', ...flags);

export default async function gpu(bench) {
  const ratios = [
    { flags: ['--gpu', 'macswap'], reach: 0.2 },
    { flags: ['--gpu', 'macswap', '--checks'], reach: 0.02 },
  ];
  for (const { flags, reach } of ratios) {
    await bench.compare({
      work: `l2fwd --if loop0 ${flags.join(' ')}`,
      unit: 'Mpps',
      ours: () => l2fwd(...flags),
      peers: [{ name: 'plain l2fwd', measure: () => l2fwd(), reach }],
    });
  }
}
