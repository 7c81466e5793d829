import type { StageFactory } from '../stage.js';

/** The stages that `--stage NAME[=ARG]` knows. */
export const BUILT_IN_STAGES: Record<string, StageFactory> = {};
