import { join } from 'node:path';
import test from 'ava';
import { buildFrame } from 'odp-emu';
import { assertCounters, replay } from 'odp-emu/ava';
import { DeviceFault, gpuStage } from 'odp-emu/gpu';

const messages = ['a message of one whole line', 'a forged\r\nsecond line in it', 'a message that was cut at its\r'];
const frames = messages.map((text) => buildFrame().ipv4().udp({ dstPort: 514 }).payload(text).toBytes());
const onGpu = (name) => [(odp) => gpuStage(odp, { kernel: join(import.meta.dirname, name) })];

test('ordinary traffic does not show the bug', async (t) => {
  const run = await replay(t, { in: frames.slice(0, 2), stages: onGpu('drop-crlf.ts') });
  assertCounters(t, run, { sent: 1, dropped: { 'kernel-drop': 1 } });
});

test('the emulator catches the read past the third packet', async (t) => {
  const fault = await t.throwsAsync(replay(t, { in: frames, stages: onGpu('drop-crlf.ts') }), {
    instanceOf: DeviceFault,
  });
  t.is(fault.kind, 'out-of-bounds');
  t.like(fault.place, { kernel: 'dropCrlf', line: 12, packet: 3, offset: frames[2].length });
});

test('the mended kernel passes it', async (t) => {
  const run = await replay(t, { in: frames, stages: onGpu('drop-crlf-fixed.ts') });
  assertCounters(t, run, { sent: 2, dropped: { 'kernel-drop': 1 } });
});
