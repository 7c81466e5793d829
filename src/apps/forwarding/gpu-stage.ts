import { gpuStage, type DeviceTimeline, type GpuStageOptions, type GpuStageReport } from '../../gpu/index.js';
import type { Odp, Stage } from '../../index.js';

export interface GpuWork {
  report: GpuStageReport;
  timeline: DeviceTimeline;
}

const posters = new WeakMap<Odp, (work: GpuWork) => void>();

/** Says where the stage of this thread, or simulated worker, sends its work as it closes. */
export function gpuProbe(odp: Odp, _options: unknown, post: (work: GpuWork) => void): void {
  posters.set(odp, post);
}

export function reportingGpuStage(odp: Odp, options: GpuStageOptions): Stage {
  const stage = gpuStage(odp, options);
  const close = stage.close.bind(stage);
  stage.close = () => {
    close();
    posters.get(odp)?.({ report: stage.report(), timeline: stage.timeline() });
  };
  return stage;
}
