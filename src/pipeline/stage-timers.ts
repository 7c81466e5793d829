import { badArgument } from '../base/validate.js';
import type { Alarm } from '../odp/alarms.js';
import type { Clock } from '../odp/clock.js';

interface Timer {
  time: number;
  alarm: Alarm;
  callback: () => void;
}

/** On the real clock a timer that renews itself leaves this gap. Were it due at every step, a run could never drain. */
const REST_NS = 50_000;

export function wholeDelay(ns: number): number {
  if (Number.isFinite(ns) && ns >= 0) return Math.round(ns);
  throw badArgument('a delay', 'a finite number of nanoseconds that is not negative', ns);
}

/** The timers of a pipeline's stages. Some are awaited: a run does not end before they have fired. */
export class StageTimers {
  private readonly awaited = new Set<Timer>();
  private readonly others = new Set<Timer>();
  private firing: Timer | undefined = undefined;

  constructor(private readonly clock: Clock) {}

  get anyAwaited(): boolean {
    return this.awaited.size > 0;
  }

  /** One that a timer sets is not awaited, or a timer that renews itself would keep a run from ever ending. */
  after(ns: number, callback: () => void): Alarm {
    const time = this.clock.now() + wholeDelay(ns);
    return this.firing === undefined ? this.awaitedAt(time, callback) : this.renewAt(time, callback);
  }

  awaitedAt(time: number, callback: () => void): Alarm {
    return this.at(time, callback, this.awaited);
  }

  every(ns: number, callback: () => void): Alarm {
    if (!(ns >= 1)) throw badArgument('a period', 'at least 1 ns', ns);
    let due = this.clock.now();
    let next: Alarm;
    const arm = () => (next = this.renewAt(due, fire));
    const fire = () => {
      due += Math.round(ns);
      // Armed first so that the callback can cancel it, and again so that the rest follows the callback.
      arm();
      callback();
      if (this.clock.kind === 'real' && next.cancel()) arm();
    };
    due += Math.round(ns);
    arm();
    return { cancel: () => next.cancel() };
  }

  /** Fires the awaited timers now, in order, for a run that was told to end. */
  hurry(): void {
    for (const timer of [...this.awaited].sort((a, b) => a.time - b.time)) {
      if (timer.alarm.cancel()) this.fire(timer, this.awaited);
    }
  }

  cancelAll(): void {
    for (const timers of [this.awaited, this.others]) {
      for (const timer of timers) timer.alarm.cancel();
      timers.clear();
    }
  }

  private renewAt(time: number, callback: () => void): Alarm {
    const earliest = this.clock.kind === 'real' ? this.clock.now() + REST_NS : 0;
    return this.at(Math.max(time, earliest), callback, this.others);
  }

  private at(time: number, callback: () => void, timers: Set<Timer>): Alarm {
    const timer: Timer = { time, callback, alarm: this.clock.at(time, () => this.fire(timer, timers)) };
    timers.add(timer);
    return { cancel: () => timers.delete(timer) && timer.alarm.cancel() };
  }

  private fire(timer: Timer, timers: Set<Timer>): void {
    timers.delete(timer);
    this.firing = timer;
    try {
      timer.callback();
    } finally {
      this.firing = undefined;
    }
  }
}
