import { badArgument } from '../base/validate.js';
import type { Alarm } from '../odp/alarms.js';
import { checkDuration, type Clock } from '../odp/clock.js';

interface Timer {
  time: number;
  alarm: Alarm;
  callback: () => void;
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
  after(ns: number, callback: () => void, awaited = this.firing === undefined): Alarm {
    const time = this.clock.now() + Math.round(checkDuration('a delay', ns));
    return this.at(time, callback, awaited ? this.awaited : this.others);
  }

  every(ns: number, callback: () => void): Alarm {
    if (!(ns >= 1)) throw badArgument('a period', 'at least 1 ns', ns);
    let due = this.clock.now();
    let next: Alarm;
    const arm = () => (next = this.at((due += Math.round(ns)), fire, this.others));
    const fire = () => {
      arm();
      callback();
    };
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
