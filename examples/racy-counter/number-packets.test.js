import { fileURLToPath } from 'node:url';
import test from 'ava';
import { buildFrame } from 'odp-emu';
import { assertPacket, manySeeds, replay } from 'odp-emu/ava';

const stage = fileURLToPath(new URL('number-packets.ts', import.meta.url));
const frames = Array.from({ length: 40 }, () => buildFrame().ipv4().udp({ dstPort: 9 }));

function leavesNumberedInOrder(t, options) {
  return manySeeds(
    t,
    async (t, seed) => {
      const run = await replay(t, { in: frames, workers: 3, seed, ...options });
      run.output().forEach((frame, id) => assertPacket(t, frame, { 'ip.id': id }));
    },
    { seeds: 10 },
  );
}

// Take `.failing` away to see the report, with the seed that repeats it.
test.failing('the bug shows on a parallel queue', leavesNumberedInOrder, { stages: [stage], sync: 'parallel' });
test.failing('an ordered queue alone does not mend it', leavesNumberedInOrder, { stages: [stage], sync: 'ordered' });
test('an ordered lock does', leavesNumberedInOrder, { stages: [`${stage}=locked`], sync: 'ordered' });
test('one flow on an atomic queue is safe too', leavesNumberedInOrder, { stages: [stage], sync: 'atomic' });
