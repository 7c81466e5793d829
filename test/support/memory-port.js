/**
 * Opens and starts a port of a user-registered driver that reads `frames` as a file would, and collects what it is
 * sent in `sent`. `room()` limits each send.
 */
export function memoryPort(odp, pool, name, { frames, room = () => Infinity, ...params } = {}) {
  const sent = [];
  let next = 0;
  odp.pktio.register(name, () => ({
    mac: '02:00:00:00:00:aa',
    capabilities: { maxInputQueues: 1, maxOutputQueues: 1, maxLen: { min: 60, max: 1514 }, waits: !!frames },
    get ended() {
      return next === frames.length;
    },
    recv(_, burst, max) {
      let count = 0;
      for (; count < max && next < (frames?.length ?? 0); count++, next++) {
        const packet = odp.packet.alloc(pool, frames[next].length);
        if (packet === undefined) break;
        odp.packet.copyFromMem(packet, 0, frames[next]);
        odp.packet.setTimestamp(packet, BigInt(next) * 1000n);
        burst.set(count, packet);
      }
      return count;
    },
    send(_, burst, count) {
      const taken = Math.min(count, room());
      for (let i = 0; i < taken; i++) {
        sent.push({ bytes: odp.packet.toBytes(burst.get(i)), time: odp.packet.timestamp(burst.get(i)) });
      }
      odp.packet.freeBurst(burst, taken);
      return taken;
    },
  }));
  const pktio = odp.pktio.open(`${name}:`, pool, params);
  pktio.start();
  return { pktio, sent, sentFrames: () => sent.map(({ bytes }) => bytes) };
}
