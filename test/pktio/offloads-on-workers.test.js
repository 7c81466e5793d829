import test from 'ava';
import { keepsFlowOrder } from '../support/worker-stages.js';
import { workersOn } from '../support/workers.js';

/** Any request sends a packet through its worker's transmit ring. */
const requesting = (odp) => ({
  process(burst, count) {
    for (let i = 0; i < count; i++) odp.packet.setL3ChecksumInsert(burst.get(i), false);
  },
});

for (const sync of ['atomic', 'ordered']) {
  test(`${sync} flows keep their order while packets wait in several workers' transmit rings`, async (t) => {
    const { workers, numbers } = await workersOn(t, { sync, via: 8, queues: 1, stages: [requesting] });
    t.like(await workers.run(), { sent: 1200, held: 0, end: 'input' });
    t.true(keepsFlowOrder(numbers()));
  });
}
