import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { openDevice } from 'odp-emu/gpu';
import { percentiles } from '../../dist/apps/gpu/dma-latency.js';
import { DmaTrial } from '../../dist/apps/gpu/dma-trial.js';
import { MemoryTest, PHASES } from '../../dist/apps/gpu/memtest-phases.js';
import { compare } from '../../dist/apps/gpu/probe-against.js';
import { runCommand } from '../support/command.js';
import { kernelOf } from '../support/emulated-gpu.js';
import { scratchFolder } from '../support/files.js';

const gpu = (line, ...more) => runCommand(['gpu', ...line.split(' '), ...more]);

test('probe shows the managed allocation fail and the device stay sound', async (t) => {
  const { status, stdout } = await gpu('probe');
  t.is(status, 0);
  t.regex(stdout, /^DEVICE emulated 0: /);
  t.regex(stdout, /^PROBE managed alloc=fail error=MANAGED_MEMORY_UNSUPPORTED cleared=true$/m);
  t.regex(stdout, /^PROBE fallback rc=0 bad=0\nSTATUS OK\n$/m);
});

test('the programs of probe --against pass every check, but for the one that is meant to fault', async (t) => {
  const { against, status } = JSON.parse((await gpu('probe --against emulated --checks --json')).stdout);
  t.is(status, 'OK');
  t.true(against.results.length > 10 && against.results.every(({ result }) => result === 'same'));
  t.like(
    against.results.filter(({ detail }) => detail),
    [{ name: 'out-of-bounds' }],
  );
});

test('probe --against tells differences from known gaps', (t) => {
  const [output, changed] = [new Uint32Array(40), new Uint32Array(40).fill(9, 35)];
  t.like(compare('p', { output }, { output: changed }), {
    result: 'differs',
    detail: 'word 3 of thread 2 is 0 against 9',
  });
  t.like(compare('p', { fault: 'race' }, { output }), { result: 'differs', detail: 'race against no fault' });
  t.like(compare('p', { output }, { unsupported: 'no groups' }), { result: 'info' });
});

/** For each device, its spans in order: three a round. */
async function memtestSpans(t, flags) {
  const path = join(scratchFolder(t), 'timeline.json');
  const { status, stdout } = await gpu(
    `memtest --devices 3 --size-kib 16 --rounds 2 --checks --json ${flags} --timeline`,
    path,
  );
  t.is(status, 0);
  t.like(JSON.parse(stdout), { times: 'modelled', status: 'OK', devices: [{ bad: 0 }, { bad: 0 }, { bad: 0 }] });
  const spans = JSON.parse(readFileSync(path, 'utf8')).traceEvents.filter(({ ph }) => ph === 'X');
  return [1, 2, 3].map((pid) => spans.filter((span) => span.pid === pid));
}

test('memtest keeps devices in step, each from its offset', async (t) => {
  const devices = await memtestSpans(t, '--offsets-ms 0,2,0.5');
  t.deepEqual(
    devices.map((spans) => Math.round(spans[0].ts - devices[0][0].ts)),
    [0, 2000, 500],
  );
  for (let phase = 1; phase < 6; phase++) {
    const ended = Math.max(...devices.map((spans) => spans[phase - 1].ts + spans[phase - 1].dur));
    t.true(devices.every((spans) => spans[phase].ts >= ended));
  }
});

test('in mixed mode the others wait while the leader runs its phases', async (t) => {
  const [leader, second, third] = await memtestSpans(t, '--mixed');
  t.true(second[0].ts > leader[2].ts && leader[3].ts > second[2].ts);
  t.deepEqual(
    second.map(({ ts }) => ts),
    third.map(({ ts }) => ts),
  );
});

/** A device that runs this kernel in place of any other. */
function deviceRunning(text) {
  const device = openDevice();
  const kernel = device.load(kernelOf(text));
  return Object.assign(device, { load: () => kernel });
}

test('memtest finds a wrong word', (t) => {
  const device = deviceRunning('export default (d) => d.atomicAdd(4 * thread.index, thread.index !== 3);');
  const memory = new MemoryTest(device, 1024, 1);
  memory.prepare(1);
  for (const phase of PHASES) memory.run(phase);
  memory.verify();
  t.is(memory.bad, 1);
  t.regex(memory.firstBad, /round 1, the word at 12 /);
});

test('dma-latency gives modelled percentiles for both kinds of kernel', async (t) => {
  const { times, status, results } = JSON.parse(
    (await gpu('dma-latency --batches 20 --length 61 --checks --json')).stdout,
  );
  const [launch, persistent] = results;
  t.like(
    { times, status, results },
    {
      times: 'modelled',
      status: 'OK',
      results: [
        { mode: 'launch', bad: 0 },
        { mode: 'persistent', bad: 0 },
      ],
    },
  );
  t.true(
    launch.toDataUs.p50 > 0 &&
      persistent.toDataUs.p50 < persistent.toEndUs.p50 &&
      persistent.toEndUs.p99 < launch.toEndUs.p50,
  );
  t.regex((await gpu('dma-latency --batches 2')).stdout, /modelled\nkernel +to +min +p50 +p90 +p99 +max\n/);
});

test('dma-latency finds wrong sums', (t) => {
  const device = deviceRunning(
    'export default (buffer, slot, sums, batch) => sums.atomicAdd(4 * batch, buffer.length);',
  );
  t.true(new DmaTrial(device, { batches: 3, batch: 2, length: 8, timeoutMs: 1, seed: 1 }, 'launch').run().bad >= 3);
});

test('percentiles are by nearest rank', (t) => {
  const samples = Array.from({ length: 200 }, (_, i) => 1000 * (200 - i));
  t.deepEqual(percentiles(samples), { min: 1, p50: 100, p90: 180, p99: 198, max: 200 });
});

test('a counter that never moves is a timeout in both modes', async (t) => {
  const { status, stdout } = await gpu('dma-latency --stall-after 3 --timeout-ms 5');
  t.is(status, 1);
  t.regex(stdout, /^launch: TIMEOUT: .* stays at 3/m);
  t.regex(stdout, /^persistent: TIMEOUT: .* stay at 3 for 5 ms\nSTATUS FAILED/m);
});

const BAD_USAGE = {
  'memtest --devices 2 --offsets-ms 1': /a list of 2/,
  'memtest --devices 0': /--devices must be/,
  'probe --device vulkan': /emulated, cuda, opencl/,
  'dma-latency --batches 2 --stall-after 2': /--stall-after must be below --batches/,
  'probe --timeline /no/such/folder/t.json': /cannot write/,
};
for (const [line, reason] of Object.entries(BAD_USAGE)) {
  test(`bad usage: gpu ${line}`, async (t) => {
    const { status, stdout, stderr } = await gpu(line);
    t.deepEqual([status, stdout, stderr.split('\n').length], [2, '', 2]);
    t.regex(stderr, reason);
  });
}
