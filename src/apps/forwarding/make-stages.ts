import { loadStage, type Odp, type Stage } from '../../index.js';
import type { StageSpec } from './plan.js';

type Factories = Record<string, (odp: Odp, options: unknown) => Stage | Promise<Stage>>;

/** One after another, so that what the factories allocate is the same in every run. */
export async function makeStages(odp: Odp, specs: readonly StageSpec[]): Promise<Stage[]> {
  const stages: Stage[] = [];
  try {
    for (const spec of specs) {
      if (typeof spec === 'string') stages.push(await loadStage(odp, spec));
      else stages.push(await ((await import(spec.module)) as Factories)[spec.factory](odp, spec.options));
    }
  } catch (error) {
    for (const stage of stages) stage.close?.();
    throw error;
  }
  return stages;
}
