// The search runs on a thread of its own, so that one which hangs or runs out of memory can be stopped and questioned.
import { Worker } from 'node:worker_threads';
import { CurrentInput } from './current-input.js';

const HEAP_MIB = 512;
const RESIDENT_MIB = 1536;
const POLL_MS = 100;

/** Resolves to the number of `runs`, and a `summary` or a `finding`. Rejects if the target cannot start. */
export async function supervise(job, hangSeconds) {
  const current = new CurrentInput();
  const worker = new Worker(new URL('search.js', import.meta.url), {
    workerData: { ...job, shared: current.shared },
    // The stack is the size of the main thread's, on which users' input is read.
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB, stackSizeMb: 1 },
  });
  let watch;
  try {
    const outcome = await new Promise((resolve, reject) => {
      const found = (text) => resolve({ finding: { text, input: current.bytes } });
      watch = watchdog(current, hangSeconds, found);
      worker.on('message', (summary) => resolve({ summary }));
      worker.on('error', (error) => (current.started > 0 ? found(error?.stack ?? String(error)) : reject(error)));
      worker.on('exit', () => found('hang: the input waits for something that can never happen'));
    });
    return { ...outcome, runs: current.runs };
  } finally {
    clearInterval(watch);
    await worker.terminate();
  }
}

function watchdog(current, hangSeconds, found) {
  let started = 0;
  let polls = 0;
  return setInterval(() => {
    polls = started > 0 && current.started === started ? polls + 1 : 0;
    started = current.started;
    if (polls * POLL_MS > hangSeconds * 1000) found(`hang: no result after ${hangSeconds} s`);
    if (process.memoryUsage.rss() > RESIDENT_MIB * 2 ** 20) found(`allocation: over ${RESIDENT_MIB} MiB resident`);
  }, POLL_MS);
}
