import { OdpError } from '../base/errors.js';
import { describe } from '../base/text.js';
import { integerIn } from '../base/validate.js';
import type { DropCounts } from '../odp/drops.js';
import type { Queue } from '../odp/queue.js';
import type { Pool } from '../pools/pool.js';
import { formatMac, parseMac } from '../proto/address.js';
import type { DriverCapabilities } from './driver.js';
import { hashBits } from './flow-hash.js';
import { InQueue } from './in-queue.js';
import { OutQueue } from './out-queue.js';
import type { InMode, InQueueParams, OutMode, OutQueueParams, PktioConfig } from './params.js';
import { resolveConfig, resolveInQueueParams, resolveOutQueueParams } from './params.js';
import type { Port } from './port.js';
import { QueueSet } from './queue-set.js';
import { type PktioStats, portStats } from './stats.js';

export interface PktioCapabilities extends DriverCapabilities {
  setMac: boolean;
  setPromiscuous: boolean;
  setMaxLen: boolean;
}

export interface PktioInfo {
  name: string;
  driver: string;
  pool: Pool;
  inMode: InMode;
  outMode: OutMode;
}

/** An open port. Its life is: configure, start, stop, close. Settings change only while it is not started. */
export class Pktio {
  readonly name: string;
  /** Below `odp.pktio.maxPorts`, and unique among the open ports. */
  readonly index: number;
  /** @internal */
  readonly port: Port;
  /** @internal */
  readonly input: QueueSet<InQueue>;
  /** @internal */
  readonly output: QueueSet<OutQueue>;
  private readonly onClose: () => void;

  /** @internal */
  constructor(port: Port, onClose: () => void) {
    const { settings } = port;
    this.port = port;
    this.onClose = onClose;
    this.name = settings.name;
    this.index = settings.index;
    this.input = new QueueSet(port, InQueue, port.inCounters);
    this.output = new QueueSet(port, OutQueue, port.outCounters);
    if (settings.input) this.input.adopt(settings.input.queues);
    else if (!port.started) this.configureInput();
    if (settings.output) this.output.adopt(settings.output.queues);
    else if (!port.started) this.configureOutput();
  }

  /** Empty unless `inMode` is `direct`. */
  get inQueues(): readonly InQueue[] {
    return this.port.settings.inMode === 'direct' ? this.input.queues : [];
  }

  /** Empty unless `outMode` is `direct`. */
  get outQueues(): readonly OutQueue[] {
    return this.port.settings.outMode === 'direct' ? this.output.queues : [];
  }

  /** Empty unless `inMode` is `sched` or `queue`. */
  get inEventQueues(): readonly Queue[] {
    return this.input.eventQueues;
  }

  /** Empty unless `outMode` is `queue`. Enqueueing a packet sends it. */
  get outEventQueues(): readonly Queue[] {
    return this.output.eventQueues;
  }

  get started(): boolean {
    return !this.port.closed && this.port.started;
  }

  /** Never 0n, which stands for no port. */
  toU64(): bigint {
    return BigInt(this.index + 1);
  }

  info(): PktioInfo {
    const { name, driver, inMode, outMode } = this.openPort.settings;
    return { name, driver, pool: this.port.pool, inMode, outMode };
  }

  capabilities(): PktioCapabilities {
    const { capabilities, setMac, setPromiscuous, setMaxLen } = this.openPort.driver;
    return { ...capabilities, setMac: !!setMac, setPromiscuous: !!setPromiscuous, setMaxLen: !!setMaxLen };
  }

  /** Replaces the whole configuration: what is left out goes back to its default. */
  configure(config: PktioConfig = {}): void {
    this.checkStopped('configure');
    this.port.settings.config = resolveConfig(config);
    this.port.applySettings();
  }

  /** Replaces the input queues, so that the earlier ones are no longer valid. Does nothing if input is disabled. */
  configureInput(given: InQueueParams = {}): void {
    this.checkStopped('configure the input of');
    const { settings, driver } = this.port;
    if (settings.inMode === 'disabled') return;
    const params = resolveInQueueParams(given, settings.inMode, driver.capabilities);
    const type = settings.inMode === 'sched' ? 'sched' : 'plain';
    const queues = this.input.create(params.num, settings.inMode === 'direct' ? undefined : { ...params.queue, type });
    settings.input = { params, queues };
  }

  /** As `configureInput`, for output. */
  configureOutput(given: OutQueueParams = {}): void {
    this.checkStopped('configure the output of');
    const { settings, driver } = this.port;
    if (settings.outMode === 'disabled') return;
    const params = resolveOutQueueParams(given, driver.capabilities);
    const queues = this.output.create(params.num, settings.outMode === 'queue' ? { size: 1 } : undefined);
    settings.output = { params, queues };
  }

  start(): void {
    this.checkStopped('start');
    this.port.driver.start?.({
      inputQueues: this.input.queues.length,
      outputQueues: this.output.queues.length,
      inputQueueSize: this.port.settings.input?.params.size ?? 0,
      hash: hashBits(this.port.settings.input?.params.hash ?? false),
    });
    this.port.applySettings();
    this.port.started = true;
  }

  /** Flushes the output. Events that are already in event queues can still be had. */
  stop(): void {
    if (!this.openPort.started) throw new OdpError('BAD_STATE', `cannot stop ${this.name}: it is not started`);
    try {
      this.port.driver.flush?.();
    } finally {
      this.port.started = false;
      this.port.driver.stop?.();
    }
  }

  /** Drops what the device and its queues still hold, and frees the name. */
  close(): void {
    this.checkStopped('close');
    this.input.destroy();
    this.output.destroy();
    try {
      this.port.driver.close?.();
    } finally {
      this.port.closed = true;
      this.onClose();
    }
  }

  mac(): string {
    return this.openPort.driver.mac;
  }

  setMac(mac: string): void {
    this.checkSettable('setMac', 'the MAC address');
    this.port.driver.setMac!(formatMac(parseMac(mac)));
  }

  /** The longest frame, with its Ethernet header and without an FCS. */
  maxLen(): number {
    return this.openPort.maxLen;
  }

  setMaxLen(maxLen: number): void {
    this.checkSettable('setMaxLen', 'the maximum length');
    const { min, max } = this.port.driver.capabilities.maxLen;
    this.port.driver.setMaxLen!(integerIn(`the maximum length of ${this.name}`, maxLen, min, max));
    this.port.settings.maxLen = maxLen;
    this.port.applySettings();
  }

  promiscuous(): boolean {
    return this.openPort.driver.promiscuous ?? false;
  }

  setPromiscuous(on: boolean): void {
    this.checkSettable('setPromiscuous', 'promiscuous mode');
    this.port.driver.setPromiscuous!(on);
  }

  linkStatus(): 'up' | 'down' {
    return (this.openPort.driver.linkUp ?? true) ? 'up' : 'down';
  }

  stats(): PktioStats {
    this.port.checkOpen();
    return portStats(this.input.stats(), this.output.stats());
  }

  resetStats(): void {
    this.port.checkOpen();
    this.input.resetStats();
    this.output.resetStats();
  }

  /** What the port has dropped on this thread, by reason, since it was opened or given to a pipeline. */
  drops(): DropCounts {
    return this.port.account.drops.counts();
  }

  print(): string {
    const { driver, pool, inMode, outMode } = this.info();
    const { maxInputQueues, maxOutputQueues } = this.capabilities();
    return describe(`pktio ${this.name}`, {
      index: this.index,
      handle: `0x${this.toU64().toString(16)}`,
      driver,
      state: this.started ? 'started' : 'stopped',
      link: this.linkStatus(),
      mac: this.mac(),
      'max length': this.maxLen(),
      promiscuous: this.promiscuous() ? 'yes' : 'no',
      pool: pool.name,
      input: `${inMode}, ${this.input.queues.length} of at most ${maxInputQueues} queues`,
      output: `${outMode}, ${this.output.queues.length} of at most ${maxOutputQueues} queues`,
      parser: this.port.settings.config.parser,
    });
  }

  private get openPort(): Port {
    this.port.checkOpen();
    return this.port;
  }

  private checkStopped(action: string): void {
    if (this.openPort.started) throw new OdpError('BAD_STATE', `cannot ${action} ${this.name}: it is started`);
  }

  private checkSettable(capability: keyof PktioCapabilities, setting: string): void {
    if (!this.capabilities()[capability]) throw new OdpError('UNSUPPORTED', `${this.name} cannot set ${setting}`);
    this.checkStopped(`set ${setting} of`);
  }
}
