import { startWorkers } from 'odp-emu';
import { instance } from './instance.js';
import { memoryPort } from './memory-port.js';
import { flowFrames, numberOfFrame } from './worker-stages.js';

/**
 * Workers between a port that reads `packets` numbered frames and one that collects them, with `via` a loop port in
 * between. `numbers()` gives what has come out.
 */
export async function workersOn(
  t,
  { clock = 'virtual', seed, packets = 600, count = 3, sync, room, via, poolSize = 1024, outMode, inMode, ...options },
) {
  const { odp, pool } = instance(t, { clock, seed, pool: { num: poolSize }, checks: clock === 'virtual' });
  const modes = { inMode: inMode ?? (sync ? 'sched' : 'direct'), outMode };
  const input = memoryPort(odp, pool, 'source', { frames: flowFrames(packets), ...modes });
  const output = memoryPort(odp, pool, 'sink', { room, ...modes });
  const ports = [input.pktio, output.pktio];
  for (const pktio of ports) pktio.stop();
  if (via) ports.push(odp.pktio.open('loop0', pool, modes));
  for (const pktio of ports)
    pktio.configureInput({ size: via, queue: { sync, lockCount: sync === 'ordered' ? 1 : 0 } });
  const workers = await startWorkers(odp, { count, ports, outputs: via ? [2, null, 1] : [1, null], ...options });
  t.teardown(() => workers.close());
  return { odp, workers, numbers: () => output.sentFrames().map(numberOfFrame) };
}
