import { Console } from 'node:console';
import type { Command } from 'commander';
import { basics } from './basics.js';
import { expectation } from './expect.js';
import { faultInjection } from './faults.js';
import { files } from './files.js';
import { gpu } from './gpu.js';
import { loopTraffic } from './loop-traffic.js';
import { emptyPlan, type Feature } from './plan.js';
import { rateLine } from './rate-line.js';
import { runPlan } from './session.js';
import { printOutcome } from './summary.js';
import { tracing } from './trace.js';
import { workers } from './workers.js';

/** These name the ports, so they come before the app's own features. */
const BEFORE_APP: Feature[] = [basics, files, gpu];
/** These adapt to what the app has asked for. */
const AFTER_APP: Feature[] = [faultInjection, tracing, expectation, loopTraffic, rateLine, workers];

async function forward(features: readonly Feature[], flags: never): Promise<void> {
  const plan = emptyPlan();
  const interrupt = () => plan.stop.abort();
  // Once only: a second signal ends the process in the usual way.
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    for (const feature of features) await feature.prepare(plan, flags);
    // What a stage logs must not land in the JSON or the capture.
    if (plan.json || plan.stdoutTaken) globalThis.console = new Console(process.stderr);
    const outcome = await runPlan(plan);
    printOutcome(plan, outcome);
    if (outcome.finding) throw outcome.finding;
    process.exitCode ||= outcome.status;
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    for (const hook of plan.onExit) hook();
  }
}

/** Makes `command` a forwarding command, with the common flags and those of the app's own features. */
export function defineForwarding(command: Command, appFeatures: readonly Feature[], example: string): void {
  const features = [...BEFORE_APP, ...appFeatures, ...AFTER_APP];
  for (const feature of features) feature.addOptions?.(command.optionsGroup('Options:'));
  command.addHelpText('after', `\nExample:\n  ${example}`).action((flags: object) => forward(features, flags as never));
}
