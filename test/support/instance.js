import { buildFrame, createOdp } from 'odp-emu';

/** An instance on the virtual clock with one pool. At teardown it is closed, which fails the test on a leak. */
export function instance(t, { pool = { num: 1024 }, ...options } = {}) {
  const odp = createOdp({ clock: 'virtual', ...options });
  t.teardown(() => odp.close());
  return { odp, pool: odp.pool.create('packets', pool) };
}

/** A UDP frame that differs for each `number`. */
export function numberedFrame(number, length = 60) {
  return buildFrame()
    .ipv4({ id: number & 0xffff })
    .udp({ srcPort: 1024 + (number % 60000), dstPort: 9 })
    .payload(length - 42)
    .toBytes();
}

export const numberedFrames = (count, length) => Array.from({ length: count }, (_, i) => numberedFrame(i, length));

/** A burst with a packet for each frame. */
export function burstOf(odp, pool, frames) {
  const burst = odp.packet.burst(Math.max(frames.length, 1));
  frames.forEach((frame, i) => burst.set(i, odp.packet.from(pool, frame)));
  return burst;
}

/** Sends in the port's own output mode. Returns how many went, and frees the rest. */
export function sendFrames(odp, pktio, frames) {
  const burst = burstOf(odp, pktio.info().pool, frames);
  const sent =
    pktio.outQueues[0]?.send(burst, frames.length) ?? pktio.outEventQueues[0].enqueueBurst(burst, frames.length);
  odp.packet.freeBurst(burst, burst.shift(Math.max(sent, 0), frames.length));
  return sent;
}

/** Receives, in the port's own input mode, until nothing more comes. Returns the frames and frees the packets. */
export function receiveFrames(odp, pktio) {
  const burst = odp.packet.burst(32);
  const take = {
    direct: () => pktio.inQueues[0].recv(burst, 32),
    queue: () => pktio.inEventQueues[0].dequeueBurst(burst, 32),
    sched: () => odp.scheduler.scheduleBurst(burst, 32),
  }[pktio.info().inMode];
  const frames = [];
  for (let count; (count = take()) > 0; odp.packet.freeBurst(burst, count)) {
    for (let i = 0; i < count; i++) frames.push(odp.packet.toBytes(burst.get(i)));
  }
  return frames;
}
