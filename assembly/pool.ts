// Allocation and freeing of whole bursts, through the calling thread's cache.
import { Region } from '../src/base/memory-map';
import { CacheField, Field, Handle, PoolField, State, Unset } from '../src/pools/layout';
import { descriptorOf, isValid } from './descriptor';
import { ringPop, ringPush } from './ring';
import { threadId } from './thread';

function recordOf(pool: i32): usize {
  return Region.Pools + pool * PoolField.RecordBytes;
}

function cacheOf(record: usize): usize {
  return load<u32>(record, PoolField.Caches * 4) + threadId * load<u32>(record, PoolField.CacheStride * 4);
}

function tally(counter: usize): void {
  store<f64>(counter, load<f64>(counter) + 1);
}

/** Gives a new pool's descriptors their buffers and makes them free. Generations carry on from an earlier pool. */
export function fillPool(pool: i32, first: i32, count: i32, buffers: u32, stride: u32): void {
  const record = recordOf(pool);
  const spare = cacheOf(record) + CacheField.Slots;
  for (let i = 0; i < count; i++) {
    const descriptor = descriptorOf(first + i);
    if (load<i32>(descriptor, Field.Handle * 4) === 0) store<i32>(descriptor, ~(first + i), Field.Handle * 4);
    store<u32>(descriptor, buffers + i * stride, Field.Buffer * 4);
    store<i32>(spare, first + i);
    ringPush(load<u32>(record, PoolField.Ring * 4), spare, 1);
  }
}

/** Writes up to `wanted` indexes of free descriptors to `target`. */
function takeDescriptors(record: usize, target: usize, wanted: u32): u32 {
  const cache = cacheOf(record);
  const slots = cache + CacheField.Slots;
  const cached = load<u32>(cache, CacheField.Count);
  let taken = min(wanted, cached);
  // The newest first: their buffers are still in the processor's cache.
  for (let i: u32 = 0; i < taken; i++) store<i32>(target + i * 4, load<i32>(slots + (cached - taken + i) * 4));
  store<u32>(cache, cached - taken, CacheField.Count);
  if (taken > 0) tally(cache + CacheField.CacheAllocOps);
  if (taken === wanted) return taken;

  const ring = load<u32>(record, PoolField.Ring * 4);
  taken += ringPop(ring, target + taken * 4, wanted - taken);
  store<u32>(cache, ringPop(ring, slots, load<u32>(record, PoolField.CacheSize * 4) / 2), CacheField.Count);
  tally(cache + CacheField.AllocOps);
  if (taken < wanted) tally(cache + CacheField.AllocFails);
  return taken;
}

/** Makes the free descriptor `index` a new one-segment event, and returns its handle. */
function revive(index: i32, state: i32, headroom: i32, sizes: v128): i32 {
  const descriptor = descriptorOf(index);
  const handle = ~load<i32>(descriptor, Field.Handle * 4);
  const data = load<i32>(descriptor, Field.Buffer * 4) + headroom;
  store<i32>(descriptor, handle, Field.Handle * 4);
  store<i32>(descriptor, state, Field.State * 4);
  v128.store(descriptor, i32x4.replace_lane(sizes, 0, data), Field.Data * 4);
  v128.store(descriptor, i32x4(0, Unset.Time, 0, 0), Field.Seconds * 4);
  v128.store(descriptor, i32x4(0, 0, Unset.ErrorsAndL2, Unset.L3AndL4), Field.Input * 4);
  return handle;
}

/** Writes the handles of up to `wanted` new one-segment events of `len` bytes to `target`, and returns how many. */
export function allocEvents(pool: i32, target: usize, wanted: u32, len: i32): u32 {
  const record = recordOf(pool);
  const state = load<i32>(record, PoolField.FreshState * 4);
  const headroom = load<i32>(record, PoolField.Headroom * 4);
  const sizes = i32x4(0, len, len, 0);
  const count = takeDescriptors(record, target, wanted);
  for (let slot = target, end = target + count * 4; slot < end; slot += 4) {
    store<i32>(slot, inline.always(revive(load<i32>(slot), state, headroom, sizes)));
  }
  return count;
}

/** Returns the handle of a new one-segment event, or 0. */
export function allocEvent(pool: i32, len: i32): i32 {
  const record = recordOf(pool);
  const cache = cacheOf(record);
  const cached = load<u32>(cache, CacheField.Count);
  if (cached === 0)
    return allocEvents(pool, cache + CacheField.Single, 1, len) ? load<i32>(cache, CacheField.Single) : 0;
  store<u32>(cache, cached - 1, CacheField.Count);
  tally(cache + CacheField.CacheAllocOps);
  const index = load<i32>(cache + cached * 4, CacheField.Slots - 4);
  const state = load<i32>(record, PoolField.FreshState * 4);
  return inline.always(revive(index, state, load<i32>(record, PoolField.Headroom * 4), i32x4(0, len, len, 0)));
}

/** Returns all but `keep` of the cache's `cached` descriptors to the pool. */
function spill(record: usize, cache: usize, cached: u32, keep: u32): void {
  ringPush(load<u32>(record, PoolField.Ring * 4), cache + CacheField.Slots + keep * 4, cached - keep);
  store<u32>(cache, keep, CacheField.Count);
  tally(cache + CacheField.FreeOps);
}

/** Ends a valid one-segment event of `pool` that needs no care, and writes its index to `slot`. False for any other. */
function retire(handle: i32, pool: i32, slot: usize): bool {
  const descriptor = descriptorOf(handle);
  if (handle <= 0 || !isValid(descriptor, handle) || load<i32>(descriptor, Field.Next * 4) !== 0) return false;
  if ((load<i32>(descriptor, Field.State * 4) & (State.NeedsCare | State.PoolMask)) !== pool) return false;
  store<i32>(descriptor, ~((handle + Handle.GenerationStep) & Handle.Mask), Field.Handle * 4);
  store<i32>(descriptor, 0, Field.State * 4);
  store<i32>(slot, handle & Handle.IndexMask);
  return true;
}

/** Records that the cache has grown to `cached` descriptors. */
function stock(record: usize, cache: usize, cached: u32): void {
  const cacheSize = load<u32>(record, PoolField.CacheSize * 4);
  if (cached > cacheSize) {
    spill(record, cache, cached, cacheSize / 2);
  } else {
    store<u32>(cache, cached, CacheField.Count);
    tally(cache + CacheField.CacheFreeOps);
  }
}

/** Frees a run of plain events of one pool from `source`, and returns how many. */
function freeRun(pool: i32, source: usize, count: u32): u32 {
  const record = recordOf(pool);
  const cache = cacheOf(record);
  const cached = load<u32>(cache, CacheField.Count);
  const slots = cache + CacheField.Slots + cached * 4;
  const most = min<u32>(count, CacheField.Slack);
  let freed: u32 = 0;
  while (freed < most && inline.always(retire(load<i32>(source + freed * 4), pool, slots + freed * 4))) freed++;
  if (freed > 0) inline.always(stock(record, cache, cached + freed));
  return freed;
}

/** Frees an event whose handle is valid, unless it is segmented or needs care. */
export function freeEvent(handle: i32): bool {
  const pool = load<i32>(descriptorOf(handle), Field.State * 4) & State.PoolMask;
  const record = recordOf(pool);
  const cache = cacheOf(record);
  const cached = load<u32>(cache, CacheField.Count);
  if (!inline.always(retire(handle, pool, cache + CacheField.Slots + cached * 4))) return false;
  inline.always(stock(record, cache, cached + 1));
  return true;
}

/** Frees the events at `source` up to the first that is invalid, segmented or needs care, and returns how many. */
export function freeEvents(source: usize, count: u32): u32 {
  let done: u32 = 0;
  while (done < count) {
    const next = source + done * 4;
    const state = load<i32>(descriptorOf(load<i32>(next)), Field.State * 4);
    const freed = state === 0 ? 0 : freeRun(state & State.PoolMask, next, count - done);
    if (freed === 0) break;
    done += freed;
  }
  return done;
}

export function flushCache(pool: i32): void {
  const record = recordOf(pool);
  const cache = cacheOf(record);
  const cached = load<u32>(cache, CacheField.Count);
  if (cached > 0) spill(record, cache, cached, 0);
}
