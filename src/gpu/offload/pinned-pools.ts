import { Region } from '../../base/memory-map.js';
import type { Runtime } from '../../odp/runtime.js';
import { Kind, PoolField } from '../../pools/layout.js';
import type { Device, HostBuffer } from '../device.js';
import type { PinOptions } from '../native/device.js';

/** A pool's buffers, as kernels reach them. */
export interface PinnedPool {
  readonly start: number;
  readonly size: number;
  readonly buffer: HostBuffer;
}

/** Pins the packet pools that exist now. The result is indexed by pool. */
export function pinPools(runtime: Runtime, device: Device): (PinnedPool | undefined)[] {
  const { memory } = runtime.thread;
  const pinned: PinnedPool[] = [];
  for (const { index, name, shape, storage } of runtime.pool.all()) {
    if (shape.kind !== Kind.Packet) continue;
    const start = storage.buffers;
    const size = storage.bufferStride * shape.segments;
    const holders = memory.wordsAt(Region.Pools + index * PoolField.RecordBytes + 4 * PoolField.PinHolders, 2);
    const options: PinOptions = { name, holders };
    pinned[index] = { start, size, buffer: device.pin(memory.bytes.subarray(start, start + size), options) };
  }
  return pinned;
}
