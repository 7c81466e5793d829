import { Option } from 'commander';
import type { Odp } from '../../index.js';
import { reportFailure } from '../failure.js';
import { addPortOptions, decimalOption, integerOption, repeatedOption } from '../options.js';
import { type Feature, type Plan, portPlan } from './plan.js';

interface BasicFlags {
  interface?: string[];
  t?: number;
  stage?: string[];
  clock: 'real' | 'virtual';
  seed: number;
  checks?: boolean;
  json?: boolean;
}

/**
 * An error in a stage's promise or Node timer has no caller. Thrown again inside a step, it ends the run as any other
 * error of a stage does, with the output flushed.
 */
function catchStrayErrors(plan: Plan, { clock }: Odp): void {
  let hasFailed = false;
  let deliver = (error: unknown) => {
    const alarm = clock.after(0, () => {
      throw error;
    });
    plan.onExit.push(() => alarm.cancel() && reportFailure(error));
  };
  plan.onExit.push(() => (deliver = reportFailure));
  process.on('uncaughtException', (error) => {
    if (!hasFailed) deliver(error);
    hasFailed = true;
  });
}

/** What every forwarding command takes. */
export const basics: Feature<BasicFlags> = {
  addOptions(command) {
    addPortOptions(command);
    command
      .addOption(decimalOption('-t <seconds>', 'end after this long; 0 is endless', 0, 1e9))
      .addOption(repeatedOption('--stage <stage>', 'NAME[=ARG] of a built-in stage, or ./file.ts[=ARG]; repeatable'))
      .addOption(
        new Option('--clock <clock>', 'a virtual run repeats bit for bit').choices(['real', 'virtual']).default('real'),
      )
      .addOption(integerOption('--seed <n>', 'for faults and simulated workers', 0, Number.MAX_SAFE_INTEGER).default(1))
      .option('--checks', 'guard bytes, ownership checks, and allocation sites of leaks')
      .option('--json', 'print one JSON object, and nothing else, on standard output');
  },

  prepare(plan, flags) {
    plan.ports.push(...(flags.interface ?? []).map((name) => portPlan(name)));
    plan.stages.push(...(flags.stage ?? []));
    plan.instance = { clock: flags.clock, seed: flags.seed, checks: flags.checks ?? false };
    plan.seconds = flags.t;
    plan.json = flags.json ?? false;
    if (flags.stage) plan.onCreate.push((odp) => catchStrayErrors(plan, odp));
  },
};
