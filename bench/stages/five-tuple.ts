import type { StageFactory } from 'odp-emu';

/** A user's stage that reads all of the 5-tuple. */
const fiveTuple: StageFactory = (odp) => ({
  process(burst, count, context) {
    for (let i = 0; i < count; i++) {
      const flow = odp.packet.flow(burst.get(i));
      if (flow === undefined) continue;
      const mixed = flow.src ^ flow.dst ^ flow.protocol ^ ((flow.srcPort ?? 0) << 16) ^ (flow.dstPort ?? 0);
      if (mixed === 0) context.drop(burst.get(i), 'unlucky');
    }
  },
});

export default fiveTuple;
