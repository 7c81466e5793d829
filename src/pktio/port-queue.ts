import { Counters } from '../base/counters.js';
import { OdpError } from '../base/errors.js';
import type { SharedMemory } from '../base/memory.js';
import type { Burst } from '../pools/burst.js';
import type { Port, QueueRecord } from './port.js';
import { type QueueStats, sumStats } from './stats.js';
import { Tally } from './tally-layout.js';

interface PortRoutines {
  admitPackets(burst: number, count: number, input: number, pool: number): number;
  measurePackets(burst: number, count: number, maxLen: number): number;
}

/** What input and output queues have in common. */
export abstract class PortQueue {
  /** Its position among the port's queues of that direction. */
  readonly index: number;
  /** @internal */
  readonly port: Port;
  /** @internal */
  readonly counters: Counters;
  /** @internal Set when the port is closed or its queues are configured anew. */
  retired = false;
  /** @internal */
  protected readonly routines: PortRoutines;
  /** @internal */
  protected readonly memory: SharedMemory;
  private readonly results: number;

  /** @internal */
  constructor(port: Port, index: number, record: QueueRecord) {
    const { thread } = port.runtime;
    this.port = port;
    this.index = index;
    this.counters = new Counters(thread, record.counters);
    this.routines = thread.routines();
    this.memory = thread.memory;
    this.results = thread.results;
  }

  stats(): QueueStats {
    this.checkCurrent();
    return sumStats([this.counters]);
  }

  /** @internal The total length of the packets that the latest routine went through. */
  protected get talliedBytes(): number {
    return this.memory.doubles[(this.results >> 3) + Tally.Bytes];
  }

  /** @internal Their states, ORed. */
  protected get talliedStates(): number {
    return this.memory.words[(this.results >> 2) + Tally.States];
  }

  /** @internal */
  protected checkCall(burst: Burst, count: number): void {
    burst.check(this.memory, count);
    this.checkCurrent();
  }

  private checkCurrent(): void {
    if (!this.retired) return;
    this.port.checkOpen();
    throw new OdpError('BAD_STATE', `this queue of ${this.port.settings.name} went when its queues were configured`);
  }
}
