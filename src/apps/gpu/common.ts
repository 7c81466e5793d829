import { createHash } from 'node:crypto';
import { type Command, Option } from 'commander';
import { compileKernelFile, writeTimeline } from '../../gpu/index.js';
import type { Device, DeviceInfo, DeviceKind, DeviceTimeline, Program } from '../../gpu/index.js';
import { ExitStatus } from '../failure.js';
import { integerOption } from '../options.js';
import { print, printJson } from '../terminal.js';

export interface DeviceFlags {
  device: DeviceKind;
  checks?: boolean;
  seed: number;
  timeline?: string;
  json?: boolean;
}

export function deviceOption(flags: string, description: string): Option {
  return new Option(flags, description).choices(['emulated', 'cuda', 'opencl']);
}

export function addDeviceOptions(command: Command, example: string): Command {
  return command
    .addOption(deviceOption('--device <kind>', 'the kind of device').default('emulated'))
    .option('--checks', 'have the emulated device look for races, uninitialised reads and missing waits')
    .addOption(integerOption('--seed <n>', 'seed of the test data', 0, Number.MAX_SAFE_INTEGER).default(1))
    .option('--timeline <file>', 'write copies and kernels as Trace Event JSON, for Perfetto')
    .option('--json', 'print one JSON object')
    .addHelpText('after', `\nExample:\n  odp-emu gpu ${example}`);
}

export function optionsOf({ checks, timeline }: DeviceFlags): { checks: boolean; timeline: boolean } {
  return { checks: checks ?? false, timeline: timeline !== undefined };
}

/** Closes the device whatever happens, without letting the leaks of a failed run hide its cause. */
export function using<T>(device: Device, work: (device: Device) => T): T & { timeline: DeviceTimeline } {
  let result: T & { timeline: DeviceTimeline };
  try {
    result = { ...work(device), timeline: { info: device.info, spans: device.timeline() } };
  } catch (error) {
    try {
      device.close();
    } catch {
      // The first error is the one to report.
    }
    throw error;
  }
  device.close();
  return result;
}

export function kernelNamed(name: string): Program {
  return compileKernelFile(new URL(`kernels/${name}.js`, import.meta.url));
}

/** The same for the same seeds. */
export function randomBytes(size: number, ...seeds: number[]): Buffer {
  return createHash('shake128', { outputLength: size }).update(seeds.join()).digest();
}

export function wordsOf(bytes: Uint8Array): Uint32Array {
  return new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length >> 2);
}

export function titleOf({ kind, index, name }: DeviceInfo): string {
  return `${kind} ${index}: ${name}`;
}

interface Outcome {
  ok: boolean;
  timelines: DeviceTimeline[];
  json: object;
  lines: string[];
}

export function conclude(flags: DeviceFlags, { ok, timelines, json, lines }: Outcome): void {
  const status = ok ? 'OK' : 'FAILED';
  if (flags.timeline !== undefined) writeTimeline(flags.timeline, timelines);
  if (flags.json) printJson({ ...json, status });
  else print([...lines, `STATUS ${status}`].join('\n'));
  if (!ok) process.exitCode = ExitStatus.CheckFailed;
}
