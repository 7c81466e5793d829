// A random exercise of many timers, for worker threads to run side by side on one timer pool.
import { Random } from '../../dist/base/random.js';

class Exercise {
  faults = [];
  counts = { received: 0, cancelled: 0, restarted: 0 };

  constructor(odp, { type, count, rangeNs }) {
    this.odp = odp;
    this.rangeNs = rangeNs;
    this.random = new Random(odp.threadId);
    this.group = type === 'sched' ? odp.scheduler.createGroup('own', { threads: [odp.threadId] }) : undefined;
    this.queue = odp.queue.create('timeouts', this.group ? { type, group: this.group } : {});
    this.pool = odp.timer.lookupPool('timers');
    this.slots = Array.from({ length: count }, (_, i) => ({
      timer: odp.timer.alloc(this.pool, this.queue, i),
      event: odp.timeout.alloc(odp.pool.lookup('timeouts')),
      isOut: false,
    }));
  }

  expect(condition, fault) {
    if (!condition) this.faults.push(fault);
  }

  /** Starts the timer, or moves it if its event is out. */
  set(slot) {
    const { timer, clock } = this.odp;
    const delay = this.pool.params.minTmoNs + this.random.below(this.rangeNs);
    const earliest = clock.now() + delay;
    const result = slot.isOut ? timer.restart(slot.timer, delay) : timer.start(slot.timer, slot.event, delay);
    if (result === 'expired') return;
    this.expect(result === 'started', result);
    if (slot.isOut) this.counts.restarted++;
    Object.assign(slot, { earliest, isOut: true });
  }

  cancel(slot) {
    const event = this.odp.timer.cancel(slot.timer);
    if (event === undefined) return;
    this.expect(event === slot.event && slot.isOut, 'a cancel gave the wrong event');
    this.counts.cancelled++;
    slot.isOut = false;
  }

  receiveAll() {
    const { odp } = this;
    for (let event; (event = this.group ? odp.scheduler.schedule() : this.queue.dequeue()) !== undefined;) {
      const slot = this.slots[odp.timeout.userValue(event)];
      const time = odp.timeout.time(event);
      this.expect(slot.isOut && slot.event === event && slot.timer === odp.timeout.timer(event), 'a wrong timeout');
      this.expect(time >= slot.earliest && time <= odp.clock.now(), 'an early timeout');
      this.counts.received++;
      slot.isOut = false;
    }
  }

  finish() {
    const { odp, slots } = this;
    slots.forEach((slot) => this.cancel(slot));
    this.receiveAll();
    this.expect(!slots.some((slot) => slot.isOut), 'a lost timeout');
    for (const { timer, event } of slots) {
      odp.timer.free(timer);
      odp.timeout.free(event);
    }
    this.queue.destroy();
    this.group?.destroy();
  }
}

let exercise;

export function allocate(odp, params) {
  exercise = new Exercise(odp, params);
}

export function run(odp, steps) {
  const { slots, random } = exercise;
  slots.forEach((slot) => exercise.set(slot));
  for (let step = 0; step < steps; step++) {
    exercise.receiveAll();
    const slot = slots[random.below(slots.length)];
    if (slot.isOut && random.below(2) === 0) exercise.cancel(slot);
    else exercise.set(slot);
    if (step % 10 === 0) odp.clock.sleep((7 * exercise.rangeNs) / steps);
  }
  exercise.finish();
  return { faults: exercise.faults, counts: exercise.counts };
}

/** Starts a timer of the pool `timers`, and tries for one of the pool `mine`. */
export function startOne(odp, afterNs) {
  const queue = odp.queue.lookup('timeouts');
  const timer = odp.timer.alloc(odp.timer.lookupPool('timers'), queue);
  const time = odp.clock.now() + afterNs;
  odp.timer.start(timer, odp.timeout.alloc(odp.pool.lookup('packets')), afterNs);
  try {
    return { timer, time, refusal: odp.timer.alloc(odp.timer.lookupPool('mine'), queue) };
  } catch (error) {
    return { timer, time, refusal: error.message };
  }
}
