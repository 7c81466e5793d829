import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';
import fc from 'fast-check';
import { diffCaptures, faults } from 'odp-emu';
import { assertCounters, testOdp } from 'odp-emu/ava';
import { readAll } from '../../support/captures.js';
import { runCommand } from '../../support/command.js';
import { instance, receiveFrames, sendFrames } from '../../support/instance.js';
import { START_TIME, captureOf, serialFrame, serialOf, stamped, times } from '../../support/replay.js';

const COUNT = 1000;
const records = stamped(times(COUNT, (serial) => serialFrame(serial)));
const MS = 1e6;

/** Replays the records, 1 ms apart, through a faulty port. The accounts must balance with nothing held. */
async function through(t, options, { seed, burst, clock = 'virtual', pace = 'capture', num = 1024 } = {}) {
  const odp = testOdp(t, { seed, clock });
  const input = captureOf(t, records);
  const out = join(dirname(input), 'out.pcap');
  const port = odp.pktio.open('pcap', odp.pool.create('packets', { num }), {
    keys: { in: input, out, pace },
    wrappers: [faults(options)],
  });
  port.start();
  const result = await odp.pipeline({ ports: [port], burst }).run();
  const elapsed = odp.clock.now();
  odp.close();
  const output = readAll(out).records;
  assertCounters(t, result, { received: COUNT, held: 0, sent: output.length });
  const delays = output.map(({ bytes, time }) => Number(time - (records[serialOf(bytes)]?.time ?? 0n)));
  return { ...result, output, delays, elapsed, bytes: readFileSync(out), diff: diffCaptures(input, out) };
}

const tally = ({ missing, extra, changed, moved }) => [missing, extra, changed, moved].map(({ length }) => length);
/** Within four standard deviations of a tenth. */
const isAboutATenth = (count) => Math.abs(count - COUNT / 10) < 38;

for (const direction of ['in', 'out']) {
  test(`${direction}: loss drops its share, under a reason`, async (t) => {
    const { dropped, diff } = await through(t, { direction, loss: 0.1 });
    t.deepEqual(tally(diff), [dropped['fault-loss'], 0, 0, 0]);
    t.true(isAboutATenth(dropped['fault-loss']));
    t.is((await through(t, { direction, loss: 1 }, { pace: 'none' })).sent, 0);
  });

  test(`${direction}: duplicates count as created`, async (t) => {
    const { created, diff } = await through(t, { direction, duplicate: 0.1 });
    t.deepEqual(tally(diff), [0, created, 0, 0]);
    t.true(isAboutATenth(created));
  });

  test(`${direction}: reordering swaps neighbours`, async (t) => {
    const { diff } = await through(t, { direction, reorder: 0.1 });
    t.deepEqual(tally(diff).slice(0, 3), [0, 0, 0]);
    t.true(isAboutATenth(diff.moved.length));
    const { output } = await through(t, { direction, reorder: 1 });
    t.deepEqual(
      output.slice(0, 4).map(({ bytes }) => serialOf(bytes)),
      [1, 0, 3, 2],
    );
  });

  test(`${direction}: corruption flips one bit`, async (t) => {
    const { diff, output } = await through(t, { direction, corrupt: 0.1 });
    t.deepEqual(tally(diff).toSpliced(2, 1), [0, 0, 0]);
    t.true(isAboutATenth(diff.changed.length));
    for (const { packet } of diff.changed) {
      const flips = output[packet - 1].bytes.map((byte, at) => byte ^ records[packet - 1].bytes[at]).filter(Boolean);
      t.true(flips.length === 1 && Number.isInteger(Math.log2(flips[0])));
    }
  });

  test(`${direction}: a delay is exact, and jitter adds to it in order`, async (t) => {
    const exact = await through(t, { direction, delayNs: 25 * MS });
    t.deepEqual([new Set(exact.delays), exact.elapsed], [new Set([25 * MS]), (COUNT - 1 + 25) * MS]);
    const { delays, diff } = await through(t, { direction, delayNs: 25 * MS, jitterNs: 3 * MS });
    t.true(diff.equal);
    t.true(delays.every((delay) => delay >= 25 * MS && delay <= 28 * MS));
    t.true(new Set(delays).size > COUNT / 2);
  });

  test(`${direction}: a rate limit spaces the packets, also through a small pool`, async (t) => {
    const { output, elapsed } = await through(t, { direction, bitsPerSecond: 48_000 }, { num: 64 });
    t.deepEqual(
      output.map(({ time }) => time),
      times(COUNT, (index) => START_TIME + BigInt((index + 1) * 10 * MS)),
    );
    t.is(elapsed, COUNT * 10 * MS);
  });

  test(`${direction}: a flapping link drops what comes while it is down`, async (t) => {
    const { output, dropped } = await through(t, { direction, flap: { upNs: 80 * MS, downNs: 20 * MS } });
    t.deepEqual(dropped, { 'link-down': 200 });
    t.true(output.every(({ bytes }) => serialOf(bytes) % 100 < 80));
  });

  test(`${direction}: short calls lose nothing`, async (t) => {
    for (const pace of ['none', 'capture']) t.true((await through(t, { direction, short: 1 }, { pace })).diff.equal);
  });
}

test('a short send leaves the rest with the caller, and the link status follows the flap', (t) => {
  const { odp, pool } = instance(t);
  const port = odp.pktio.open('loop0', pool, { wrappers: [faults({ short: 1, flap: { upNs: 10, downNs: 5 } })] });
  port.start();
  const sent = sendFrames(
    odp,
    port,
    times(32, () => records[0].bytes),
  );
  t.true(sent < 32);
  t.is(receiveFrames(odp, port).length, sent);
  const statuses = [0, 10, 5].map((ns) => (odp.clock.sleep(ns), port.linkStatus()));
  t.deepEqual(statuses, ['up', 'down', 'up']);
});

test('stopping a port passes on what it delays, and counts what it cannot', (t) => {
  const { odp, pool } = instance(t);
  const port = odp.pktio.open('loop0', pool, { wrappers: [faults({ direction: 'both', delayNs: MS })] });
  port.start();
  sendFrames(odp, port, [records[0].bytes]);
  odp.clock.sleep(MS);
  t.deepEqual(receiveFrames(odp, port), []);
  sendFrames(odp, port, [records[1].bytes]);
  port.stop();
  t.deepEqual(port.drops(), { 'port-stopped': 1 });
});

const untimed = { direction: 'both', loss: 0.05, duplicate: 0.05, reorder: 0.1, corrupt: 0.05, short: 0.3 };

test('the seed alone decides the bytes: not the clock, the pace or the size of bursts', async (t) => {
  const options = { ...untimed, delayNs: 1000, jitterNs: 2 * MS, bitsPerSecond: 1e9 };
  const { bytes } = await through(t, options, { seed: 7 });
  t.deepEqual((await through(t, options, { seed: 7, clock: 'real', pace: 'none', burst: 5, num: 4096 })).bytes, bytes);
  t.notDeepEqual((await through(t, options, { seed: 8 })).bytes, bytes);
});

test('the accounts balance under any mix of faults', async (t) => {
  const chance = fc.constantFrom(0, 0.01, 0.5, 1);
  const options = fc.record(
    {
      direction: fc.constantFrom('in', 'out', 'both'),
      ...Object.fromEntries(['loss', 'duplicate', 'reorder', 'corrupt', 'short'].map((key) => [key, chance])),
      delayNs: fc.nat(1000 * MS),
      jitterNs: fc.nat(10 * MS),
      bitsPerSecond: fc.integer({ min: 1000, max: 1e9 }),
      flap: fc.record({ upNs: fc.integer({ min: 1, max: 99 * MS }), downNs: fc.integer({ min: 1, max: 9 * MS }) }),
    },
    { requiredKeys: [] },
  );
  const setting = fc.record({ pace: fc.constantFrom('none', 'capture'), num: fc.constantFrom(16, 8192) });
  await fc.assert(
    fc.asyncProperty(options, setting, async (given, how) => void (await through(t, given, how))),
    { seed: 1, numRuns: 40 },
  );
});

test('bad options are refused', (t) => {
  t.throws(() => faults({ loss: 10 }), { message: 'loss must be a number from 0 to 1, got 10' });
  t.throws(() => faults({ los: 0.1 }), { message: /unknown key "los"/ });
  t.throws(() => faults({ flap: { upNs: 5 } }), { message: /flap\.downNs/ });
});

test('--faults gives what the library does, and names what it cannot read', async (t) => {
  const input = captureOf(t, records);
  const run = (list) =>
    runCommand(['run', '--in', input, '--out', '-', '--clock', 'virtual', '--seed', '7', '--faults', list]);
  const timed = { delayNs: 1.5 * MS, jitterNs: 200_000, bitsPerSecond: 2e6, flap: { upNs: 100 * MS, downNs: 5 * MS } };
  const list =
    'loss=5%, duplicate=0.05,reorder=10 %,corrupt=5%,short=.3,delay=1.5ms,jitter=200us,rate=2Mbps,flap=0.1s/5ms,dir=both,port=0';
  t.deepEqual((await run(list)).bytes, (await through(t, { ...untimed, ...timed }, { seed: 7 })).bytes);
  const causes = {
    'loss=5': /from 0 to 1/,
    'delay=5': /one of ns, us/,
    'lose=1%': /one of loss/,
    'port=1': /from 0 to 0/,
  };
  for (const [bad, cause] of Object.entries(causes)) {
    const { status, stderr } = await run(bad);
    t.is(status, 2);
    t.regex(stderr, cause);
  }
});

for (const engine of ['-m 0', '-m 2', '-c 2']) {
  test(`${engine}: at -t, what faults still delay is drained, and nothing more is read`, async (t) => {
    const lists = ['delay=5s,dir=both,short=30%', 'delay=1s,loss=50%,reorder=50%,dir=in'];
    const flags = [
      ...engine.split(' '),
      '--clock',
      'virtual',
      '-t',
      '0.4995',
      ...lists.flatMap((list) => ['--faults', list]),
    ];
    const result = JSON.parse((await runCommand(['run', '--in', captureOf(t, records), ...flags, '--json'])).stdout);
    t.like(result, { end: 'time', received: 500, held: 0, sent: 500 - result.dropped['fault-loss'] });
    t.true(result.sent > 200);
  });
}
