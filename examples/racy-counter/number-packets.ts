import type { Odp, Stage } from 'odp-emu';

/**
 * Gives each IPv4 packet the next number as its id. All workers share the counter.
 *
 * This has a bug: it assumes that one worker at a time is in it, with the packets in order. An atomic queue would see
 * to that for its own packets, but a parallel one does not. `=locked` mends it for an ordered queue.
 */
export default function numberPackets(odp: Odp, mode?: string): Stage {
  const counter = odp.shm.reserve('next-id', 4).words;
  return {
    process(burst, count) {
      if (mode === 'locked') odp.scheduler.orderLock();
      for (let i = 0; i < count; i++) {
        const id = counter[0];
        if (odp.packet.set(burst.get(i), 'ip.id', id & 0xffff)) counter[0] = id + 1;
      }
      if (mode === 'locked') odp.scheduler.orderUnlock();
    },
  };
}
