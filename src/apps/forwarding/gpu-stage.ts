import { BroadcastChannel } from 'node:worker_threads';
import { gpuStage, type DeviceTimeline, type GpuStageOptions, type GpuStageReport } from '../../gpu/index.js';
import type { Odp, Stage } from '../../index.js';

export interface StageSetup {
  options: GpuStageOptions;
  /** The name of the channel on which the command awaits each stage's work. */
  channel: string;
}

export interface GpuWork {
  report: GpuStageReport;
  timeline: DeviceTimeline;
}

export function reportingGpuStage(odp: Odp, { options, channel: name }: StageSetup): Stage {
  const stage = gpuStage(odp, options);
  const close = stage.close.bind(stage);
  stage.close = () => {
    close();
    const channel = new BroadcastChannel(name);
    channel.postMessage({ report: stage.report(), timeline: stage.timeline() } satisfies GpuWork);
    channel.close();
  };
  return stage;
}
