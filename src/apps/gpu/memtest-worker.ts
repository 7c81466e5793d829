// The worker thread of one device in `gpu memtest`.
import { parentPort, workerData } from 'node:worker_threads';
import { type Device, type DeviceClock, type DeviceTimeline, openDevice } from '../../gpu/index.js';
import { Barrier, OdpError } from '../../index.js';
import { type DeviceFlags, optionsOf, using } from './common.js';
import { MemoryTest, PHASES } from './memtest-phases.js';

export interface MemtestFlags extends DeviceFlags {
  devices: number;
  sizeKib: number;
  rounds: number;
  offsetsMs?: string[];
  mixed?: boolean;
}

export interface WorkerTask {
  flags: MemtestFlags;
  index: number;
  offsetNs: number;
  barrier: Int32Array;
  /** The modelled time of each device. */
  clocks: Float64Array;
}

export type MemtestResult = Pick<MemoryTest, 'bad' | 'firstBad' | 'bestNs'> & { timeline: DeviceTimeline };
export type WorkerMessage = MemtestResult | { code: string; message: string };

const { flags, index, offsetNs, clocks, barrier: barrierState } = workerData as WorkerTask;
const barrier = new Barrier(barrierState);
const clock: DeviceClock = {
  now: () => clocks[index],
  waitUntil: (time) => void (clocks[index] = Math.max(clocks[index], time)),
};

/** Modelled clocks meet too: each device leaves at the time at which the last arrived. */
function meet(): void {
  barrier.wait();
  const latest = Math.max(...clocks);
  barrier.wait();
  clock.waitUntil(latest);
}

function awaitOffset({ info }: Device): void {
  if (info.times === 'modelled') clock.waitUntil(clock.now() + offsetNs);
  else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, offsetNs / 1e6);
}

function runRounds(device: Device): Omit<MemtestResult, 'timeline'> & { origin: number } {
  const test = new MemoryTest(device, flags.sizeKib * 1024, flags.seed);
  const turns = flags.mixed ? [index === 0, index !== 0] : [true];
  meet();
  const origin = device.now();
  for (let round = 1; round <= flags.rounds; round++) {
    test.prepare(round);
    meet();
    for (const isOwnTurn of turns) {
      if (isOwnTurn) awaitOffset(device);
      for (const phase of PHASES) {
        if (isOwnTurn) test.run(phase);
        meet();
      }
    }
    test.verify();
  }
  test.free();
  return { bad: test.bad, firstBad: test.firstBad, bestNs: test.bestNs, origin };
}

function work(): WorkerMessage {
  try {
    const { origin, timeline, ...result } = using(
      openDevice(flags.device, { ...optionsOf(flags), index, clock }),
      runRounds,
    );
    // Each real device has its own scale of time, and they all met at `origin`.
    const spans = timeline.spans.map((span) => ({ ...span, start: span.start - origin, end: span.end - origin }));
    return { ...result, timeline: { ...timeline, spans } };
  } catch (error) {
    barrier.break();
    if (error instanceof OdpError) return { code: error.code, message: error.message };
    throw error;
  }
}

parentPort!.postMessage(work());
