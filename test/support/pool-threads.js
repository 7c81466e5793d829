// What the tests of pools run on worker threads.

export function createBufferPool(odp, params) {
  if (odp.worker.index === 0) odp.pool.create('late', params);
}

/** Returns how many buffers kept what was written to them. */
export function cycleBuffers(odp, rounds) {
  const pool = odp.pool.lookup('late');
  let intact = 0;
  for (let round = 0; round < rounds; round++) {
    const buffer = odp.buffer.alloc(pool);
    const data = odp.buffer.data(buffer).fill(odp.threadId);
    if (data.every((byte) => byte === odp.threadId)) intact++;
    odp.buffer.free(buffer);
  }
  return intact;
}

/** Every worker references each packet and frees that, and then frees the reference that it was given. */
export function churnReferences(odp, { given, rounds }) {
  const packets = odp.packet;
  let sum = 0;
  for (const own of given[odp.worker.index]) {
    for (let round = 0; round < rounds; round++) {
      const another = packets.refStatic(own);
      sum += packets.readU8(another, 100);
      packets.free(another);
    }
    packets.free(own);
  }
  return sum;
}
