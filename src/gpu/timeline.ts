import { writeFileSync } from 'node:fs';
import { ioError } from '../base/errors.js';
import { plainText } from '../base/text.js';
import type { DeviceInfo, Span } from './device.js';

/** A device's `info` and `timeline()`. It is plain data, so it can come from a worker thread. */
export interface DeviceTimeline {
  info: DeviceInfo;
  spans: readonly Span[];
}

/** A process for each device and a thread for each stream. The format counts microseconds. */
function traceEvents({ info, spans }: DeviceTimeline, position: number): object[] {
  const pid = position + 1;
  const label = plainText(`${info.kind} ${info.index}: ${info.name} (${info.times} times)`);
  const streams = [...new Set(spans.map(({ stream }) => stream))];
  return [
    { ph: 'M', name: 'process_name', pid, args: { name: label } },
    ...streams.map((stream) => ({
      ph: 'M',
      name: 'thread_name',
      pid,
      tid: stream + 1,
      args: { name: `stream ${stream}` },
    })),
    ...spans.map(({ kind, name, stream, start, end, bytes }) => ({
      ph: 'X',
      cat: kind,
      name: plainText(name),
      pid,
      tid: stream + 1,
      // Whole nanoseconds, as Perfetto keeps them, so that neighbours never overlap by a rounding.
      ts: Math.round(start) / 1000,
      dur: (Math.round(end) - Math.round(start)) / 1000,
      args: { bytes, times: info.times },
    })),
  ];
}

/** Writes the copies and kernels of the devices in the Trace Event format, which Perfetto opens. */
export function writeTimeline(path: string, timelines: readonly DeviceTimeline[]): void {
  const trace = { displayTimeUnit: 'ns', traceEvents: timelines.flatMap(traceEvents) };
  try {
    writeFileSync(path, `${JSON.stringify(trace)}\n`);
  } catch (cause) {
    throw ioError(`write ${plainText(path)}`, cause);
  }
}
