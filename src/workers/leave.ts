import type { Runtime } from '../odp/runtime.js';

/** @internal Ends a worker's part in its instance, and frees its thread id for another. */
export function leaveInstance({ scheduler, allocator, thread }: Runtime): void {
  scheduler.release();
  scheduler.shared.setPresent(false);
  allocator.flushCaches();
  thread.leave();
}
