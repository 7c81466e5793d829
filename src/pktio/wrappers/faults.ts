import type { Alarm } from '../../odp/alarms.js';
import type { Clock } from '../../odp/clock.js';
import type { Burst } from '../../pools/burst.js';
import type { Driver, DriverContext, DriverSetup, Wrapper } from '../driver.js';
import { FaultLine } from './faults-line.js';
import { checkFaultOptions, type FaultOptions } from './faults-options.js';
import { FaultPath } from './faults-path.js';
import { DriverWrapper } from './wrapper.js';

const enum Retry {
  IntervalNs = 100_000,
  /** For a device that has no room, and gives no time at which it will. */
  MostBlind = 1000,
}
const SEND_BURST = 256;

/** What the two directions have in common: a line for each queue, and a link that may flap. */
abstract class Faults extends DriverWrapper {
  protected readonly clock: Clock;
  protected readonly path: FaultPath;
  protected lines: FaultLine[] = [];
  private readonly flap: FaultOptions['flap'];
  private readonly isTimed: boolean;
  private startedAt = 0;

  constructor(
    inner: Driver,
    context: DriverContext,
    options: FaultOptions,
    private readonly isInput: boolean,
  ) {
    super(inner);
    this.clock = context.odp.clock;
    this.path = new FaultPath(context, options, isInput);
    this.flap = options.flap;
    this.isTimed = Boolean(options.flap ?? (options.delayNs || options.jitterNs || options.bitsPerSecond));
  }

  override get linkUp(): boolean {
    return super.linkUp && (this.lines.length === 0 || this.isUpAt(this.now()));
  }

  override get held(): number {
    return this.lines.reduce((held, line) => held + line.held, super.held);
  }

  override start(setup: DriverSetup): void {
    super.start(setup);
    this.lines = Array.from({ length: this.isInput ? setup.inputQueues : setup.outputQueues }, () => new FaultLine());
    this.startedAt = this.now();
  }

  override stop(): void {
    for (const line of this.lines.splice(0)) this.path.dropAll(line, 'port-stopped');
    super.stop();
  }

  /** Reading the real clock costs more than the other faults do. */
  protected now(): number {
    return this.isTimed ? this.clock.now() : 0;
  }

  protected isUpAt(now: number): boolean {
    const { flap } = this;
    return flap === undefined || (now - this.startedAt) % (flap.upNs + flap.downNs) < flap.upNs;
  }

  protected makeAllDue(): void {
    for (const line of this.lines) {
      this.path.releaseOvertaken(line, 0);
      line.makeAllDue();
    }
  }
}

class InputFaults extends Faults {
  override get ended(): boolean {
    return super.ended && this.lines.every((line) => line.held === 0);
  }

  override recv(queue: number, burst: Burst, max: number): number {
    const { path } = this;
    const line = this.lines[queue];
    const now = this.now();
    if (this.hasFlushedInput(queue)) return this.recvFlushed(queue, burst, max, now);
    const wanted = line.nextDue <= now ? 0 : Math.min(max, line.room);
    const received = wanted > 0 ? this.inner.recv(queue, burst, wanted) : 0;
    path.admit(line, burst, received, now, this.isUpAt(now));
    if (this.inner.ended) path.releaseOvertaken(line, now);
    const count = path.shorten(line.peekDue(burst, max, now));
    line.skip(count);
    // The device may have more, although nothing came through.
    if (count === 0) this.clock.wakeAt(received > 0 ? this.clock.now() : line.nextDue);
    return count;
  }

  override flush(): void {
    this.makeAllDue();
    super.flush();
  }

  override hasFlushedInput(queue: number): boolean {
    return this.lines[queue]?.flushed > 0 || super.hasFlushedInput(queue);
  }

  /** What an inner wrapper has flushed still meets these faults, but waits no longer. */
  private recvFlushed(queue: number, burst: Burst, max: number, now: number): number {
    const line = this.lines[queue];
    while (line.flushed === 0 && super.hasFlushedInput(queue)) {
      const received = this.inner.recv(queue, burst, Math.min(max, line.room));
      this.path.admit(line, burst, received, now, this.isUpAt(now));
      this.makeAllDue();
    }
    const count = line.peekDue(burst, max, now);
    line.skip(count);
    return count;
  }
}

class OutputFaults extends Faults {
  private readonly outgoing: Burst;
  private alarm: Alarm | undefined = undefined;
  private alarmAt = Infinity;
  private blindRetries = 0;

  constructor(inner: Driver, context: DriverContext, options: FaultOptions) {
    super(inner, context, options, false);
    this.outgoing = context.odp.packet.burst(SEND_BURST);
  }

  override get draining(): boolean {
    return this.alarmAt < Infinity || super.draining;
  }

  override send(queue: number, burst: Burst, count: number): number {
    const line = this.lines[queue];
    const now = this.now();
    // What the device has no room for stays with the caller.
    const taken = this.sendDue(queue, now) ? Math.min(this.path.shorten(count), line.room) : 0;
    this.path.admit(line, burst, taken, now, this.isUpAt(now));
    this.awaitLine(queue, taken > 0 ? this.sendDue(queue, now) : line.nextDue > now);
    if (taken < count && line.room === 0 && line.nextDue > now) this.clock.wakeAt(line.nextDue);
    return taken;
  }

  override flush(): void {
    this.makeAllDue();
    this.sendAllDue();
    super.flush();
  }

  override stop(): void {
    this.alarm?.cancel();
    this.alarmAt = Infinity;
    super.stop();
  }

  override close(): void {
    this.outgoing.destroy();
    super.close();
  }

  private readonly sendAllDue = (): void => {
    this.alarm?.cancel();
    this.alarmAt = Infinity;
    const now = this.now();
    for (let queue = 0; queue < this.lines.length; queue++) this.awaitLine(queue, this.sendDue(queue, now));
  };

  /** Returns whether the device took all that is due. */
  private sendDue(queue: number, now: number): boolean {
    const line = this.lines[queue];
    for (let due; (due = line.peekDue(this.outgoing, SEND_BURST, now)) > 0;) {
      const sent = this.inner.send(queue, this.outgoing, due);
      if (sent === 0) return false;
      line.skip(sent);
      this.blindRetries = 0;
    }
    return true;
  }

  /** Sets the alarm for when the line can next move. */
  private awaitLine(queue: number, deviceHasRoom: boolean): void {
    const { clock } = this;
    const time = deviceHasRoom ? Math.ceil(this.lines[queue].nextDue) : clock.now() + Retry.IntervalNs;
    if (time >= this.alarmAt) return;
    if (!deviceHasRoom && !clock.hasWakeHint && ++this.blindRetries > Retry.MostBlind) return;
    this.alarm?.cancel();
    this.alarmAt = time;
    this.alarm = clock.at(time, this.sendAllDue);
  }
}

/**
 * Makes a port misbehave, in the same way whenever the seed is the same. Every packet stays in the accounts: it is
 * sent, dropped under a reason, or held until its time has come.
 */
export function faults(options: FaultOptions): Wrapper {
  checkFaultOptions(options);
  const { direction = 'out' } = options;
  return (driver, context) => {
    const inner = direction === 'out' ? driver : new InputFaults(driver, context, options, true);
    return direction === 'in' ? inner : new OutputFaults(inner, context, options);
  };
}
