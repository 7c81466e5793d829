import test from 'ava';
import { buildFrame } from 'odp-emu';
import { instance, numberedFrames, receiveFrames, sendFrames } from '../support/instance.js';
import { memoryPort } from '../support/memory-port.js';
import { controlFrame, registerCable } from '../support/port-rigs.js';

/** 1000 quanta of 512 bits at 10 Gbit/s. */
const THOUSAND_QUANTA_NS = 51_200;

const pause = (quanta) => controlFrame([0x0001, quanta]);
const tagged = (priority, id) => buildFrame().vlan({ priority }).ipv4({ id }).udp().toBytes();

function cable(t, configOfA, configOfB = {}, modesOfB = {}) {
  const { odp, pool } = instance(t);
  registerCable(odp);
  const a = odp.pktio.open('cable:a', pool);
  const b = odp.pktio.open('cable:b', odp.pool.create('b', { num: 64, cacheSize: 0 }), modesOfB);
  b.configureInput({ classifier: modesOfB.inMode !== undefined });
  a.configure(configOfA);
  a.configureOutput({ size: 4 });
  b.configure(configOfB);
  a.start();
  b.start();
  return { odp, a, b };
}

test('a pause frame holds output back for its time, and then the sender too', (t) => {
  const { odp, a, b } = cable(t, { pauseRx: 'pause' });
  const frames = numberedFrames(6);
  sendFrames(odp, b, [pause(1000)]);
  t.deepEqual(receiveFrames(odp, a), []);
  t.is(sendFrames(odp, a, frames), 4);
  odp.clock.sleep(THOUSAND_QUANTA_NS - 1);
  t.deepEqual(receiveFrames(odp, b), []);
  odp.clock.sleep(1);
  t.deepEqual(receiveFrames(odp, b), frames.slice(0, 4));
  t.deepEqual([a.drops(), a.extraStats().inPauseFrames, a.stats().inPackets], [{ 'pause-frame': 1 }, 1, 0]);
});

test('a pause of 0 ends a pause at once', (t) => {
  const { odp, a, b } = cable(t, { pauseRx: 'pause' });
  for (const [quanta, arrived] of [
    [0xffff, 0],
    [0, 2],
  ]) {
    sendFrames(odp, b, [pause(quanta)]);
    receiveFrames(odp, a);
    if (quanta > 0) sendFrames(odp, a, numberedFrames(2));
    t.is(receiveFrames(odp, b).length, arrived);
  }
});

test('without flow control, or under the other kind, a pause frame is a frame like any other', (t) => {
  for (const pauseRx of ['off', 'pfc']) {
    const { odp, a, b } = cable(t, { pauseRx });
    sendFrames(odp, b, [pause(1000)]);
    t.deepEqual(receiveFrames(odp, a), [pause(1000)]);
    sendFrames(odp, a, numberedFrames(1));
    t.is(receiveFrames(odp, b).length, 1);
  }
});

test('priority flow control holds back only the priorities that it names', (t) => {
  const { odp, a, b } = cable(t, { pauseRx: 'pfc' });
  sendFrames(odp, b, [controlFrame([0x0101, 0b0010_1000, 9, 9, 9, 2000, 9, 1000, 9, 9])]);
  receiveFrames(odp, a);
  const frames = [3, 3, 3, 3, 5, 2, 0].map(tagged);
  t.is(sendFrames(odp, a, [...frames, tagged(3, 7)]), 7);
  for (const arriving of [frames.slice(5), frames.slice(4, 5), frames.slice(0, 4)]) {
    t.deepEqual(receiveFrames(odp, b), arriving);
    odp.clock.sleep(THOUSAND_QUANTA_NS);
  }
});

/** Takes `count` packets out of the port's pool, as a slow consumer would. Returns what gives them back. */
function hoard(odp, pktio, count) {
  const burst = odp.packet.burst(count);
  odp.packet.allocBurst(pktio.info().pool, 60, burst, count);
  return () => odp.packet.freeBurst(burst, count);
}

for (const [pauseTx, stop, go] of [
  ['pause', [0x0001, 0xffff], [0x0001, 0]],
  ['pfc', [0x0101, 0xff, ...Array(8).fill(0xffff)], [0x0101, 0xff]],
]) {
  test(`a port whose pool runs low sends ${pauseTx} frames, renews them, and lifts them`, (t) => {
    const { odp, a, b } = cable(t, {}, { pauseTx });
    const afterPoll = () => receiveFrames(odp, b) && receiveFrames(odp, a);
    const releaseMost = hoard(odp, b, 55);
    t.deepEqual(afterPoll(), []);
    const releaseLast = hoard(odp, b, 1);
    t.deepEqual([afterPoll(), afterPoll()], [[controlFrame(stop, b.mac())], []]);
    releaseLast();
    odp.clock.sleep(2_000_000);
    t.deepEqual(afterPoll(), [controlFrame(stop, b.mac())]);
    releaseMost();
    t.deepEqual([afterPoll(), afterPoll()], [[controlFrame(go, b.mac())], []]);
    t.is(b.extraStats().outPauseFrames, 3);
  });
}

test('a loop pauses itself while its wire is nearly full, and loses nothing', (t) => {
  const { odp, pool } = instance(t);
  const pktio = odp.pktio.open('loop0', pool);
  pktio.configure({ pauseRx: 'pause', pauseTx: 'pause' });
  pktio.configureInput({ size: 16 });
  pktio.configureOutput({ size: 1 });
  pktio.start();
  const frames = numberedFrames(20);
  t.is(frames.filter((frame) => sendFrames(odp, pktio, [frame]) === 1).length, 15);
  odp.clock.sleep(1e9);
  t.is(pktio.stats().outPackets, 14);
  t.deepEqual(receiveFrames(odp, pktio), frames.slice(0, 15));
  t.is(pktio.extraStats().outPauseFrames, 2);
});

test('a run waits out a pause in its input, and the output shows the delay', async (t) => {
  const { odp, pool } = instance(t);
  const frames = numberedFrames(3);
  const { pktio, sent } = memoryPort(odp, pool, 'file', { frames: [pause(1000), ...frames] });
  pktio.stop();
  pktio.configure({ pauseRx: 'pause' });
  pktio.start();
  const report = await odp.pipeline({ ports: [pktio] }).run();
  t.like(report, { received: 4, sent: 3, dropped: { 'pause-frame': 1 }, held: 0 });
  t.deepEqual(
    sent,
    frames.map((bytes, i) => ({ bytes, time: BigInt(THOUSAND_QUANTA_NS + 1000 * (i + 1)) })),
  );
});

test('a class under back pressure pauses its own priority at the far end, and no other', (t) => {
  const { odp, a, b } = cable(t, { pauseRx: 'pfc' }, { pauseTx: 'pfc' }, { inMode: 'queue' });
  const queue = odp.queue.create('slow');
  const [rest, slow] = odp.classifier.createClasses([
    { action: 'drop' },
    { queue, backPressure: { threshold: 2, priority: 3 } },
  ]);
  odp.classifier.setDefaultClass(b, rest);
  odp.classifier.createRule({ from: rest, to: slow, match: { vlanPcp0: 3 } });
  const sentAfter = (frames) => {
    for (const pktio of [b, b, a]) receiveFrames(odp, pktio);
    sendFrames(odp, a, frames);
    return a.stats().outPackets;
  };
  t.is(sentAfter([3, 3].map(tagged)), 2);
  t.is(sentAfter([3, 3, 4].map(tagged)), 3);
  for (let event; (event = queue.dequeue());) odp.event.free(event);
  t.is(sentAfter([]), 5);
});
