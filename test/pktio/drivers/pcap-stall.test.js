import test from 'ava';
import { sampleFrame } from '../../support/capture-bytes.js';
import { scratchCapture } from '../../support/captures.js';
import { instance } from '../../support/instance.js';

test('a jumbo frame that waits for segments which a stage never gives back is a stall, not a hang', async (t) => {
  const { odp, pool } = instance(t, { pool: { num: 8 } });
  const pktio = odp.pktio.open(`pcap:in=${scratchCapture(t, [sampleFrame(9000), sampleFrame(9000)])}`, pool);
  pktio.start();
  const hoarder = { name: 'hoarder', process: (burst, _count, flow) => flow.hold(burst.get(0)) };
  await t.throwsAsync(odp.pipeline({ ports: [pktio], stages: [hoarder] }).run(), {
    code: 'STALLED',
    message: /hoarder/,
  });
});
