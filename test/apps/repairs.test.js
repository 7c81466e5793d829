import test from 'ava';
import { buildFrame } from 'odp-emu';
import { scratchCapture } from '../support/captures.js';
import { runCommand } from '../support/command.js';

test('--json counts the repairs, and the output has them', async (t) => {
  const [offloaded, sound] = [{ length: 0 }, {}].map((ip) => buildFrame().ipv4(ip).tcp().payload(7000).toBytes());
  const [wrong, right] = [{ checksum: 1 }, {}].map((field) => buildFrame().ipv4(field).udp(field).toBytes());
  const files = [
    '--in',
    scratchCapture(t, [offloaded, wrong, right]),
    '--expect',
    scratchCapture(t, [sound, right, right]),
  ];
  const { stdout } = await runCommand([
    'run',
    ...files,
    '--stage',
    'fix-lengths',
    '--stage',
    'fix-checksums',
    '--json',
  ]);
  t.like(JSON.parse(stdout), {
    counters: { 'lengths-repaired': 1, 'checksums-repaired': 2 },
    expect: { passed: true },
  });
});
