import { Ring } from '../../base/ring.js';
import { parseInteger } from '../../base/validate.js';
import type { Burst } from '../../pools/burst.js';
import { EventRing } from '../../pools/event-ring.js';
import type { Driver, DriverContext, DriverFactory, DriverSetup } from '../driver.js';

const MAX_LOOP_NUMBER = 63;

/** Feeds its own input: the wire is one ring for each input queue, and the same packets come back. */
class LoopDriver implements Driver {
  readonly mac: string;
  readonly promiscuous = true;
  readonly capabilities = { maxInputQueues: 64, maxOutputQueues: 64, maxLen: { min: 68, max: 65535 }, loopsBack: true };
  private wires: EventRing[];

  constructor(
    private readonly context: DriverContext,
    loopNumber: number,
    sharedRings: number[] = [],
  ) {
    this.mac = `02:e9:34:80:73:${(1 + loopNumber).toString(16).padStart(2, '0')}`;
    this.wires = sharedRings.map((address) => this.wireAt(address));
  }

  start(setup: DriverSetup): void {
    const { memory } = this.context.odp.thread;
    this.close();
    this.wires = Array.from({ length: setup.inputQueues }, () =>
      this.wireAt(Ring.allocate(memory, setup.inputQueueSize)),
    );
  }

  recv(queue: number, burst: Burst, max: number): number {
    return this.wires[queue].pop(burst, max);
  }

  send(queue: number, burst: Burst, count: number): number {
    const { wires } = this;
    return wires.length === 0 ? 0 : wires[queue < wires.length ? queue : queue % wires.length].push(burst, 0, count);
  }

  setMaxLen(): void {
    // The port enforces the limit; the wire has none of its own.
  }

  close(): void {
    const burst = this.context.odp.packet.burst(1);
    for (const wire of this.wires.splice(0)) {
      while (wire.pop(burst, 1) > 0) this.context.dropInput('port-stopped', burst.get(0));
      wire.ring.destroy();
    }
    burst.destroy();
  }

  share(): number[] {
    return this.wires.map((wire) => wire.ring.address);
  }

  private wireAt(address: number): EventRing {
    const { allocator, thread } = this.context.odp;
    return new EventRing(allocator, new Ring(thread, address));
  }
}

export const openLoop: DriverFactory = (context, request) => {
  request.keys([], 1);
  const loopNumber = parseInteger("a loop port's number", request.argument, 0, MAX_LOOP_NUMBER);
  return new LoopDriver(context, loopNumber, request.shared as number[] | undefined);
};
