import { DEFAULT_TIMEOUT_NS } from '../arguments.js';
import type { Span } from '../device.js';
import type { Backend } from './backend.js';
import { hostTime, waitUntil } from './wait.js';

/** CUDA gives the time between events in a 32-bit float, which over this long resolves 15 ns. */
const ANCHOR_LIFE_NS = 250e6;
const FIRST_ANCHOR_TRIES = 5;

/** Puts the device's own timestamps on the host's scale, through an event whose time is known on both. */
export class EventTimer {
  private stream = 0;
  private anchor = 0;
  private spare = 0;
  private anchorTime = 0;

  constructor(private readonly backend: Backend) {}

  timeOf(event: number): number {
    if (this.anchor === 0) this.setFirstAnchor();
    else if (hostTime() - this.anchorTime > ANCHOR_LIFE_NS) this.moveAnchor();
    return this.anchorTime + this.backend.elapsed(this.anchor, event);
  }

  /** The host sees each event somewhat late, so the earliest of a few sightings is the best. */
  private setFirstAnchor(): void {
    this.stream = this.backend.createStream();
    this.anchor = this.reachNow(0);
    this.anchorTime = hostTime();
    for (let tries = 1; tries < FIRST_ANCHOR_TRIES; tries++) {
      this.spare = this.reachNow(this.spare);
      const seen = hostTime();
      this.anchorTime = Math.min(this.anchorTime, seen - this.backend.elapsed(this.anchor, this.spare));
    }
  }

  /** By the device's timer alone, so that times before and after agree. */
  private moveAnchor(): void {
    const next = this.reachNow(this.spare);
    this.anchorTime += this.backend.elapsed(this.anchor, next);
    this.spare = this.anchor;
    this.anchor = next;
  }

  private reachNow(reused: number): number {
    const event = this.backend.record(this.stream, reused);
    waitUntil(() => this.backend.reached(event), DEFAULT_TIMEOUT_NS, 'the device did not tell its time');
    return event;
  }
}

type Work = Omit<Span, 'start' | 'end'>;

/** Times each copy and kernel with an event on either side. */
export class SpanRecorder {
  private readonly ended: Span[] = [];
  private readonly spareEvents: number[] = [];
  private running: { work: Work; start: number; end: number }[] = [];

  constructor(
    private readonly backend: Backend,
    private readonly timer: EventTimer,
  ) {}

  mark(stream: number): number {
    if (this.spareEvents.length === 0 && this.running.length % 64 === 0) this.collect();
    return this.backend.record(stream, this.spareEvents.pop() ?? 0);
  }

  end(stream: number, start: number, work: Work): void {
    const end = this.mark(stream);
    this.running.push({ work, start, end });
  }

  collect(): Span[] {
    this.running = this.running.filter(({ work, start, end }) => {
      if (!this.backend.reached(end)) return true;
      this.ended.push({ ...work, start: this.timer.timeOf(start), end: this.timer.timeOf(end) });
      this.spareEvents.push(start, end);
      return false;
    });
    return this.ended;
  }
}
