import { OdpError } from '../../base/errors.js';
import { withLock } from '../../base/lock.js';
import { Region } from '../../base/memory-map.js';
import { Root } from '../../base/memory.js';
import { badArgument } from '../../base/validate.js';
import type { Clock } from '../../odp/clock.js';
import type { Odp } from '../../pipeline/odp.js';
import type { StageContext, Stage } from '../../pipeline/stage.js';
import type { StageRunner } from '../../pipeline/stage-runner.js';
import type { Burst } from '../../pools/burst.js';
import { DEFAULT_TIMEOUT_NS } from '../arguments.js';
import type { Device, DeviceBuffer, DeviceInfo } from '../device.js';
import { findKernel, type PacketKernel } from '../kernels/index.js';
import { openDevice } from '../open.js';
import type { DeviceTimeline } from '../timeline.js';
import { checkMode, Conveyor } from './conveyor.js';
import { HeldPackets } from './held-packets.js';
import { Job } from './job.js';
import { settingsFrom, type GpuStageOptions, type OffloadMode, type OffloadSettings } from './options.js';

export interface GpuStageReport {
  device: DeviceInfo;
  kernel: string;
  mode: OffloadMode;
  packets: number;
  batches: number;
  /** Those that went before they were full. */
  partialBatches: number;
  /** Those whose packets the host copied: all in the staged mode, and otherwise those with a segmented packet. */
  stagedBatches: number;
  /** From the first batch's start to the last one's end, on the device's clock: see `device.times`. */
  seconds: number;
}

/** Holds packets while a kernel works on them, and releases them in order. Its pipeline closes it. */
export interface GpuStage extends Stage {
  report(): GpuStageReport;
  /** The copies and kernels that have ended, for `writeTimeline`. Empty without the `timeline` option. */
  timeline(): DeviceTimeline;
  /** A copy of the bytes that the kernel's parameter of this name has now. For use between runs. */
  read(parameter: string): Uint8Array;
  close(): void;
}

/** Bursts keep coming from event queues and earlier stages while the stage is not ready. */
const LARGEST_BURST = 4096;
const POLLS_PER_CLOCK_READ = 16;

class OffloadStage implements GpuStage {
  readonly name: string;
  private readonly clock: Clock;
  private readonly job: Job;
  private readonly held: HeldPackets;
  private readonly conveyor: Conveyor;
  /** The device keeps the instance's virtual time, which passes only while no stage says that it is busy. */
  private readonly sharesTime: boolean;
  private readonly emulatesInRealTime: boolean;
  /** The newest of the held packets, which are in no batch yet. */
  private waiting = 0;
  private deadline = 0;
  private hasArrivals = false;
  private busyPolls = 0;
  /** When a batch last came back, or the device was last without work. */
  private progressAt = 0;
  private firstSentAt = 0;
  private readonly counts = { packets: 0, batches: 0, partialBatches: 0, stagedBatches: 0 };
  private lastTimeline: DeviceTimeline | undefined;

  constructor(
    odp: Odp,
    private readonly device: Device,
    private readonly kernel: PacketKernel,
    private readonly settings: OffloadSettings,
  ) {
    checkMode(device, settings.mode);
    this.name = `gpu ${kernel.source.name}`;
    this.clock = odp.clock;
    this.sharesTime = odp.clock.kind === 'virtual' && device.info.times === 'modelled';
    this.emulatesInRealTime = odp.clock.kind === 'real' && device.info.times === 'modelled';
    this.job = new Job(device, kernel, settings.mode === 'persistent' ? 'persistent' : 'launch');
    this.held = new HeldPackets(odp.thread, (settings.inFlight + 1) * settings.batch + LARGEST_BURST);
    this.conveyor = new Conveyor(odp, this.job, settings, this.held);
  }

  start({ ports }: StageContext): void {
    const { lastPort = 0 } = this.kernel;
    if (lastPort >= ports.length) throw badArgument("a route's port", `from 0 to ${ports.length - 1}`, lastPort);
  }

  ready(): boolean {
    return this.waiting < this.settings.batch;
  }

  process(_burst: Burst, count: number, context: StageContext): void {
    const runner = context as StageRunner;
    while (this.held.room < count) this.pushOn(runner);
    const hadBacklog = this.waiting >= this.settings.batch;
    if (this.waiting === 0) this.deadline = this.clock.now() + this.settings.timeoutNs;
    this.held.take(runner);
    this.waiting += count;
    this.hasArrivals = true;
    // What is left over from a full batch came in this burst.
    if (this.sendFull() && this.waiting > 0 && !hadBacklog) this.deadline = this.clock.now() + this.settings.timeoutNs;
  }

  poll(context: StageContext): boolean {
    const { conveyor, clock } = this;
    const runner = context as StageRunner;
    // Asking the device or the clock takes as long as forwarding a burst, so it is rare while packets keep coming.
    const isQuiet = !this.hasArrivals;
    this.hasArrivals = false;
    const released = (isQuiet || conveyor.isFull) && this.retire(runner);
    this.sendFull();
    if (
      this.waiting > 0 &&
      !conveyor.isFull &&
      (isQuiet || (this.busyPolls = (this.busyPolls + 1) % POLLS_PER_CLOCK_READ) === 0)
    ) {
      if (clock.now() >= this.deadline) this.send();
      else clock.wakeAt(this.deadline);
    }
    if (released || conveyor.inFlight === 0) return released;
    return clock.kind === 'real' || this.pollInVirtualTime(runner);
  }

  flush(context: StageContext): void {
    while (this.held.count > 0) this.pushOn(context as StageRunner);
  }

  abandon(context: StageContext, reason: string): void {
    if (this.held.count === 0) return;
    this.conveyor.halt();
    this.waiting = 0;
    this.held.dropAll(context as StageRunner, reason);
  }

  report(): GpuStageReport {
    const seconds = (this.progressAt - this.firstSentAt) / 1e9;
    return {
      device: this.device.info,
      kernel: this.kernel.source.name,
      mode: this.settings.mode,
      ...this.counts,
      seconds,
    };
  }

  timeline(): DeviceTimeline {
    return this.lastTimeline ?? { info: this.device.info, spans: this.device.timeline() };
  }

  read(parameter: string): Uint8Array {
    const buffer = this.job.args.find((given) => typeof given !== 'number' && given.name === parameter);
    if (buffer === undefined) throw badArgument('parameter', "one of the kernel's that takes bytes", parameter);
    if (this.held.count > 0) throw new OdpError('BAD_STATE', `${this.name} still holds packets`);
    this.conveyor.halt();
    return this.job.download(buffer as DeviceBuffer);
  }

  close(): void {
    if (this.lastTimeline) return;
    this.conveyor.halt();
    this.lastTimeline = this.timeline();
    this.conveyor.free();
    this.held.free();
    this.job.free();
    this.device.close();
  }

  /** Says whether it sent any. */
  private sendFull(): boolean {
    const before = this.waiting;
    while (this.waiting >= this.settings.batch && !this.conveyor.isFull) this.send();
    return this.waiting < before;
  }

  private send(): void {
    const { held, counts, conveyor, settings } = this;
    if (conveyor.inFlight === 0) this.progressAt = this.device.now();
    if (counts.batches === 0) this.firstSentAt = this.progressAt;
    const batch = conveyor.send((held.first + held.count - this.waiting) | 0, Math.min(this.waiting, settings.batch));
    this.waiting -= batch.count;
    counts.packets += batch.count;
    counts.batches++;
    if (batch.count < settings.batch) counts.partialBatches++;
    if (batch.isStaged) counts.stagedBatches++;
  }

  /** Releases the oldest batch if it has come back. One at a time, so that the device is fed in between. */
  private retire(runner: StageRunner): boolean {
    if (this.conveyor.inFlight === 0) return false;
    const batch = this.conveyor.retire();
    const now = this.device.now();
    if (batch) {
      this.progressAt = now;
      // Emulating a batch can take longer than the timeout, which would then cut every later batch short.
      if (this.emulatesInRealTime) this.deadline = this.clock.now() + this.settings.timeoutNs;
      this.held.release(batch.address + batch.verdictsAt, batch.count, runner, this.kernel.dropReason);
    } else if (now - this.progressAt > DEFAULT_TIMEOUT_NS) {
      throw new OdpError('TIMEOUT', `${this.name} got no batch back within ${DEFAULT_TIMEOUT_NS / 1e9} s`);
    }
    return batch !== undefined;
  }

  private pollInVirtualTime(runner: StageRunner): boolean {
    // A real device takes no virtual time, so that runs repeat.
    if (!this.sharesTime) this.awaitBatch(runner);
    else if (!this.retire(runner)) {
      this.clock.wakeAt(this.device.poll());
      return false;
    }
    return true;
  }

  private awaitBatch(runner: StageRunner): void {
    while (!this.retire(runner)) if (this.sharesTime) this.clock.passTime(Math.ceil(this.device.poll()));
  }

  /** Sends what waits, full batch or not, or else blocks until a batch is back. */
  private pushOn(runner: StageRunner): void {
    if (this.waiting > 0 && !this.conveyor.isFull) this.send();
    else this.awaitBatch(runner);
  }
}

function openDeviceFor({ clock, checks, thread }: Odp, { device, deviceIndex, timeline }: GpuStageOptions): Device {
  const virtualTime = { now: () => clock.now(), waitUntil: (time: number) => clock.passTime(Math.ceil(time)) };
  const options = { index: deviceIndex, timeline, checks, clock: clock.kind === 'virtual' ? virtualTime : undefined };
  // Workers take turns: PoCL crashes if two threads make their first calls at once.
  return withLock(thread.memory.words, (Region.Roots >> 2) + Root.Lock, () => openDevice(device, options));
}

/** A stage that runs a kernel on each packet. Make it after the pools whose packets it is to reach in place. */
export function gpuStage(odp: Odp, options: GpuStageOptions): GpuStage {
  const settings = settingsFrom(options);
  const kernel = findKernel(options.kernel, options.args);
  const device = openDeviceFor(odp, options);
  try {
    const mode = settings.mode ?? (device.capabilities.inPlace ? 'in-place' : 'staged');
    return new OffloadStage(odp, device, kernel, { ...settings, mode });
  } catch (error) {
    discard(device);
    throw error;
  }
}

/** Closes a device whose stage was only half made, so that its buffers count as leaked. */
function discard(device: Device): void {
  try {
    device.close();
  } catch (error) {
    if ((error as OdpError).code !== 'LEAK') throw error;
  }
}
