import { buildFrame, createOdp } from 'odp-emu';

const CLASSES = 8;
const FRAMES = 512;
const SECONDS = 1;

const flowOf = (i) => ({ src: `10.${i % 251}.${i >> 3}.1`, dstPort: 1000 + 7 * i });

/** Rules of three terms lead to eight queues. Each is hit equally often, by frames that go round a loop port. */
async function rate(ruleCount) {
  const odp = createOdp({ checks: false });
  const { classifier } = odp;
  const pool = odp.pool.create('packets', { num: 4096 });
  const pktio = odp.pktio.open('loop0', pool, { inMode: 'sched' });
  const addClass = (name) => classifier.createClass(name, { queue: odp.queue.create(name, { type: 'sched' }) });
  const from = classifier.createClass('unmatched', { action: 'drop' });
  const classes = Array.from({ length: CLASSES }, (_, i) => addClass(`class-${i}`));
  for (let i = 0; i < ruleCount; i++) {
    const { src, dstPort } = flowOf(i);
    const match = { sipAddr: `${src}/24`, dipAddr: '198.51.100.0/24', udpDport: dstPort };
    classifier.createRule({ from, to: classes[i % CLASSES], match });
  }
  classifier.setDefaultClass(pktio, from);
  pktio.configureInput({ classifier: true });
  pktio.start();

  const pipeline = odp.pipeline({ ports: [pktio] });
  const burst = odp.packet.burst(FRAMES);
  for (let i = 0; i < FRAMES; i++) {
    const { src, dstPort } = flowOf(i % ruleCount);
    burst.set(i, odp.packet.from(pool, buildFrame().ipv4({ src }).udp({ dstPort }).payload(18).toBytes()));
  }
  pipeline.inject(0, burst, FRAMES);
  const { sent, seconds, dropped } = await pipeline.run({ seconds: SECONDS });
  odp.close();
  if (Object.keys(dropped).length > 0) throw new Error(`the classifier dropped ${JSON.stringify(dropped)}`);
  return sent / seconds / 1e6;
}

export default async function classifier(bench) {
  for (const rules of [8, 256]) {
    await bench.compare({ work: `classifier, ${rules} rules`, unit: 'Mpps', ours: () => rate(rules) });
  }
}
