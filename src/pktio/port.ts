import { Counters } from '../base/counters.js';
import { OdpError } from '../base/errors.js';
import type { Runtime } from '../odp/runtime.js';
import type { Packet } from '../pools/handles.js';
import type { Pool } from '../pools/pool.js';
import { Layer } from '../proto/parse.js';
import { Meter, PortAccount } from './account.js';
import type { Driver, DriverContext, Wrapper } from './driver.js';
import { type InputClassifier, NO_CLASSES } from './input-classifier.js';
import { type InMode, type InQueueParams, type OutMode, type OutQueueParams, type PktioConfig } from './params.js';
import { PARSER_LAYERS } from './params.js';
import { Stat } from './stats.js';

export const enum PortState {
  Stopped,
  Started,
}

/** Where one of a port's queues keeps its state. */
export interface QueueRecord {
  counters: number;
  /** The index of its event queue, in the modes that have one. */
  eventQueue?: number;
}

/** All that describes a port, as plain data: another thread builds its own view of a started port from a copy. */
export interface PortSettings {
  name: string;
  driver: string;
  index: number;
  pool: number;
  inMode: InMode;
  outMode: OutMode;
  config: Required<PktioConfig>;
  maxLen?: number;
  input?: { params: Required<InQueueParams>; queues: QueueRecord[] };
  output?: { params: Required<OutQueueParams>; queues: QueueRecord[] };
  /** Address of a word with the `PortState`. */
  state: number;
  /** Addresses of the counters that belong to no present queue. */
  inCounters: number;
  outCounters: number;
}

/** The state of an open port that its `Pktio` and its queues share, on one thread. */
export class Port {
  readonly pool: Pool;
  readonly account: PortAccount;
  readonly inCounters: Counters;
  readonly outCounters: Counters;
  readonly inPlace: string;
  readonly outPlace: string;
  /** The driver without its wrappers. */
  readonly device: Driver;
  readonly driver: Driver;
  closed = false;
  /** While set, this thread does not poll the device. Events already in queues stay within reach. */
  inputPaused = false;
  layer: Layer = 0;
  maxLen = 0;
  /** Whether input goes to `classifier`. */
  classifies = false;
  /** The classifier puts its own here, on each thread. */
  classifier: InputClassifier = NO_CLASSES;
  private readonly words: Int32Array;
  private readonly stateWord: number;

  constructor(
    readonly runtime: Runtime,
    readonly settings: PortSettings,
    openDevice: (context: DriverContext) => Driver,
    wrappers: readonly Wrapper[],
  ) {
    this.words = runtime.thread.memory.words;
    this.stateWord = settings.state >> 2;
    this.pool = runtime.allocator.pools.get(settings.pool)!;
    this.account = new PortAccount(runtime);
    this.inCounters = new Counters(runtime.thread, settings.inCounters);
    this.outCounters = new Counters(runtime.thread, settings.outCounters);
    this.inPlace = `${settings.name} input`;
    this.outPlace = `${settings.name} output`;
    this.device = openDevice(this.context(true));
    try {
      const metered: Driver = new Meter(this.device, this.account);
      this.driver = wrappers.reduce((inner, wrap) => wrap(inner, this.context(false)), metered);
    } catch (error) {
      this.device.close?.();
      throw error;
    }
    this.applySettings();
  }

  get started(): boolean {
    return this.words[this.stateWord] === PortState.Started;
  }

  set started(started: boolean) {
    Atomics.store(this.words, this.stateWord, started ? PortState.Started : PortState.Stopped);
  }

  /** Copies what the packet path reads out of the settings. */
  applySettings(): void {
    this.classifies = this.settings.input?.params.classifier ?? false;
    this.layer = this.classifies ? Layer.All : PARSER_LAYERS.indexOf(this.settings.config.parser);
    this.maxLen = this.driver.maxLen ?? this.settings.maxLen ?? this.driver.capabilities.maxLen.max;
  }

  checkOpen(): void {
    if (this.closed) throw new OdpError('BAD_STATE', `${this.settings.name} is closed`);
  }

  /** Drops a packet that the device has already delivered. The caller counts it in the statistics. */
  dropReceived(reason: string, packet: Packet | undefined): void {
    this.account.drops.drop(this.inPlace, reason, packet);
  }

  /** The meter never saw what the device itself drops on input, and counts as sent what it drops on output. */
  private context(belowMeter: boolean): DriverContext {
    const { account } = this;
    return {
      odp: this.runtime,
      name: this.settings.name,
      index: this.settings.index,
      pool: this.pool,
      dropInput: (reason, packet) => {
        this.dropReceived(reason, packet);
        this.inCounters.add(Stat.Discards, 1);
        if (belowMeter) account.received++;
      },
      dropOutput: (reason, packet) => {
        account.drops.drop(this.outPlace, reason, packet);
        this.outCounters.add(Stat.Discards, 1);
        if (belowMeter) account.sent--;
      },
      created: (count) => {
        account.created += count;
      },
    };
  }
}
