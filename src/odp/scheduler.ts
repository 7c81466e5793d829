import type { Burst } from '../pools/burst.js';
import type { Event } from '../pools/handles.js';
import type { Queue } from './queue.js';
import type { Runtime } from './runtime.js';

/** The scheduled queues of one priority, served in turn. */
interface Level {
  queues: Queue[];
  next: number;
}

/** `odp.scheduler`: hands this thread the events of scheduled queues, higher priorities first. */
export class Scheduler {
  private readonly runtime: Runtime;
  private levels: Level[] = [];
  private tableVersion = -1;
  private latestSource: Queue | undefined = undefined;
  private context: Queue | undefined = undefined;
  private paused = false;

  /** @internal */
  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /** The queue that the latest events came from. */
  get source(): Queue | undefined {
    return this.latestSource;
  }

  /** One event, as `scheduleBurst` gives them. */
  schedule(waitNs = 0): Event | undefined {
    const { single } = this.runtime.queue;
    return this.scheduleBurst(single, 1, waitNs) === 1 ? single.get(0) : undefined;
  }

  /**
   * Moves up to `max` events of one queue to `burst`, and returns how many. They are now the caller's. The context
   * of an atomic or ordered queue is this thread's until its next call. `waitNs` may be `Infinity`.
   */
  scheduleBurst(burst: Burst<Event>, max: number, waitNs = 0): number {
    burst.check(this.runtime.thread.memory, max);
    this.release();
    if (this.paused) return 0;
    if (waitNs !== 0) return this.wait(burst, max, waitNs);
    this.runtime.clock.runDue();
    return this.poll(burst, max);
  }

  /** Gives up the atomic or ordered context early. */
  release(): void {
    if (this.context === undefined) return;
    Atomics.store(this.runtime.allocator.words, this.context.state >> 2, 0);
    this.context = undefined;
  }

  /** This thread gets no events until it resumes. */
  pause(): void {
    this.paused = true;
  }

  resume(): void {
    this.paused = false;
  }

  private wait(burst: Burst<Event>, max: number, waitNs: number): number {
    return this.runtime.clock.waitFor(() => this.poll(burst, max), waitNs);
  }

  private poll(burst: Burst<Event>, max: number): number {
    if (this.tableVersion !== this.runtime.queue.table.version) this.sortQueues();
    for (let priority = 0; priority < this.levels.length; priority++) {
      const level = this.levels[priority];
      for (let left = level.queues.length; left > 0; left--) {
        const queue = level.queues[level.next];
        level.next = level.next + 1 === level.queues.length ? 0 : level.next + 1;
        const count = this.take(queue, burst, max);
        if (count > 0) return count;
      }
    }
    return 0;
  }

  private take(queue: Queue, burst: Burst<Event>, max: number): number {
    if (queue.source === undefined && queue.length === 0) return 0;
    if (queue.params.sync !== 'parallel') {
      if (Atomics.compareExchange(this.runtime.allocator.words, queue.state >> 2, 0, 1) !== 0) return 0;
      this.context = queue;
    }
    const count = queue.take(burst, max);
    if (count > 0) this.latestSource = queue;
    else this.release();
    return count;
  }

  private sortQueues(): void {
    this.tableVersion = this.runtime.queue.table.version;
    const scheduled = this.runtime.queue.all().filter((queue) => queue.params.type === 'sched');
    const priorities = [...new Set(scheduled.map((queue) => queue.params.priority))].sort((a, b) => b - a);
    this.levels = priorities.map((priority) => ({
      queues: scheduled.filter((queue) => queue.params.priority === priority),
      next: 0,
    }));
  }
}
