import test from 'ava';
import { pcapngBlocks, sampleFrame } from '../../support/capture-bytes.js';
import { EPOCH, scratchCapture, scratchFile, timedFrames } from '../../support/captures.js';
import { instance } from '../../support/instance.js';

const MS = 1_000_000;
const at = (...milliseconds) => milliseconds.map((ms) => ({ bytes: sampleFrame(60), time: EPOCH + BigInt(ms * MS) }));

/** Replays to the end. Gives, in milliseconds, when each packet arrived and its timestamp counted from `EPOCH`. */
async function replay(t, ...ports) {
  const { odp, pool } = instance(t, { checks: false });
  const seen = { arrivals: [], stamps: [], epochTimes: [] };
  const recorder = {
    process(burst, count) {
      for (let i = 0; i < count; i++) {
        seen.arrivals.push(odp.clock.now() / MS);
        seen.stamps.push(Number(odp.packet.timestamp(burst.get(i)) - EPOCH) / MS);
        seen.epochTimes.push(Number(odp.clock.epochTime() - EPOCH) / MS);
      }
    },
  };
  const opened = ports.map(([frames, keys]) => {
    const path = typeof frames === 'string' ? frames : scratchCapture(t, frames);
    return odp.pktio.open(`pcap:in=${path}:${keys}`, pool);
  });
  for (const pktio of opened) pktio.start();
  await odp.pipeline({ ports: opened, stages: [recorder] }).run();
  return seen;
}

for (const [multiplier, last] of [
  [1, 9999],
  [2, 4999.5],
  [0.5, 19998],
]) {
  test(`10,000 packets 1 ms apart at multiplier ${multiplier} end at exactly ${last} ms`, async (t) => {
    const { arrivals, stamps } = await replay(t, [timedFrames(10_000), `multiplier=${multiplier}`]);
    t.is(arrivals.length, 10_000);
    t.is(arrivals.at(-1), last);
    t.deepEqual(stamps, arrivals);
  });
}

test('pps: rounding does not add up', async (t) => {
  const { arrivals, stamps } = await replay(t, [timedFrames(3001), 'pps=3']);
  t.deepEqual([arrivals[1], arrivals[2], arrivals[3000]], [333.333333, 666.666667, 1_000_000]);
  t.deepEqual(stamps, arrivals);
});

test('mbps: a packet is due when the bytes before it have gone', async (t) => {
  const frames = [125, 1250, 60].map((length) => ({ bytes: sampleFrame(length), time: EPOCH }));
  t.deepEqual((await replay(t, [frames, 'mbps=0.5'])).arrivals, [0, 2, 22]);
});

test('unpaced, time stands still, and each pass is shifted to where the last ended plus the delay', async (t) => {
  const { arrivals, stamps } = await replay(t, [at(0, 900, 400), 'loops=3:loopdelay-ms=50']);
  t.deepEqual(stamps, [0, 900, 400, 950, 1850, 1350, 1900, 2800, 2300]);
  t.deepEqual(new Set(arrivals), new Set([0]));
});

test('no rate scales the loop delay', async (t) => {
  t.deepEqual((await replay(t, [at(0, 10), 'loops=2:loopdelay-ms=100:multiplier=2'])).stamps, [0, 5, 105, 110]);
  t.deepEqual((await replay(t, [at(0, 10), 'loops=2:loopdelay-ms=100:pps=1000'])).stamps, [0, 1, 102, 103]);
});

test("pace=capture keeps timestamps, even those that step back, and sets the clock to the capture's time", async (t) => {
  const { arrivals, stamps, epochTimes } = await replay(t, [at(0, 3_600_000, -5, 3_600_001), 'pace=capture']);
  t.deepEqual(stamps, [0, 3_600_000, -5, 3_600_001]);
  t.deepEqual(arrivals, [0, 3_600_000, 3_600_000, 3_600_001]);
  t.deepEqual(epochTimes, arrivals);
});

test('captures that follow their own times are merged by them', async (t) => {
  const { stamps, epochTimes } = await replay(t, [at(20, 40), 'pace=capture'], [at(10, 30, 50), 'pace=capture']);
  t.deepEqual(stamps, [10, 20, 30, 40, 50]);
  t.deepEqual(epochTimes, stamps);
});

test('packets without a time follow the one before them at once', async (t) => {
  const { section, iface, simple, enhanced } = pcapngBlocks();
  const frame = sampleFrame(60);
  const timed = (time) => enhanced(frame, { time: 1_700_000_000_000_000n + time });
  const path = scratchFile(t, [section(), iface(), simple(frame), timed(0n), timed(7000n), simple(frame)]);
  t.deepEqual((await replay(t, [path, 'pace=capture'])).arrivals, [0, 0, 7, 7]);
});

test('lateness does not add up: a late reader gets all that is due, and the next packet on time', (t) => {
  const { odp, pool } = instance(t);
  const pktio = odp.pktio.open(`pcap:in=${scratchCapture(t, timedFrames(20))}:multiplier=1`, pool);
  pktio.start();
  const burst = odp.packet.burst(32);
  const take = (timeoutNs) => {
    const count = pktio.inQueues[0].recvTimeout(burst, 32, timeoutNs);
    odp.packet.freeBurst(burst, count);
    return count;
  };
  t.is(take(0), 1);
  odp.clock.sleep(10.5 * MS);
  t.deepEqual([take(0), take(0), take(Infinity), odp.clock.now()], [10, 0, 1, 11 * MS]);
});

test('on the real clock no packet comes early', async (t) => {
  const { odp, pool } = instance(t, { clock: 'real' });
  const pktio = odp.pktio.open(`pcap:in=${scratchCapture(t, timedFrames(50))}:pps=1000`, pool);
  pktio.start();
  const before = odp.clock.now();
  t.like(await odp.pipeline({ ports: [pktio] }).run(), { end: 'input', sent: 50 });
  t.true(odp.clock.now() - before >= 49 * MS);
});

for (const keys of ['loops=4:loopdelay-ms=1000000000', 'pps=0.000001']) {
  test(`${keys}: timestamps that pass the year 2106 are warned of`, async (t) => {
    const { odp, pool } = instance(t);
    const frames = Array(4).fill({ bytes: sampleFrame(60), time: 4_293_000_000n * 10n ** 9n });
    const pktio = odp.pktio.open(`pcap:in=${scratchCapture(t, frames)}:${keys}`, pool);
    pktio.start();
    await odp.pipeline({ ports: [pktio] }).run();
    t.regex(odp.warnings.join(), /past the year 2106/);
  });
}
