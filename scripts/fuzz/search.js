// The fuzzing thread: it mutates inputs, and keeps those that reach new code as parents of later ones.
import { pathToFileURL } from 'node:url';
import { getHeapStatistics } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { Coverage } from './coverage.js';
import { CurrentInput, MAX_INPUT_BYTES } from './current-input.js';
import { Mutator } from './mutator.js';

const MAX_GROWTH_MIB = 128;

const { path, seed, seconds, check, blind, only, shared } = workerData;
const current = new CurrentInput(shared);
const coverage = new Coverage();
await coverage.start();
const { OdpError } = await import('../../dist/base/errors.js');
const { Random } = await import('../../dist/base/random.js');
const target = await import(pathToFileURL(path));
const watched = [new URL('../../dist/', import.meta.url).href, pathToFileURL(path).href];
const corpus = [];
let refused = 0;

/** Throws if the input is a finding. Buffers count as soon as they are made: untouched pages would never be resident. */
async function runOne(input, isRepeat) {
  current.start(input, isRepeat);
  const before = getHeapStatistics().external_memory;
  try {
    await target.run(Buffer.from(input));
  } catch (error) {
    if (!(error instanceof OdpError)) throw error;
    if (!isRepeat) refused++;
  }
  const grown = Math.round((getHeapStatistics().external_memory - before) / 2 ** 20);
  if (grown > MAX_GROWTH_MIB) throw new Error(`allocation: ${grown} MiB for an input of ${input.length} bytes`);
}

/** Reading the counters costs as much as many runs. So it is done for a batch, which is halved only if it reached new code. */
async function sift(inputs, isRepeat = false) {
  for (const input of inputs) await runOne(input, isRepeat);
  const stretches = await coverage.takeNew(watched);
  if (stretches.length === 0) return;
  if (inputs.length === 1 || blind) {
    coverage.record(stretches);
    if (!blind) corpus.push(inputs[0]);
    return;
  }
  await sift(inputs.slice(0, inputs.length >> 1), true);
  if (!coverage.hasAll(stretches)) await sift(inputs.slice(inputs.length >> 1), true);
}

async function search() {
  const seeds = target.seeds().map((input) => Buffer.from(input).subarray(0, MAX_INPUT_BYTES));
  for (const input of seeds) await runOne(input, false);
  coverage.record(await coverage.takeNew(watched));
  corpus.push(...seeds);
  const fromSeeds = coverage.stretches;
  const mutator = new Mutator(new Random(seed), corpus, target);
  const deadline = performance.now() + seconds * 1000;
  while (check ? current.runs < seeds.length + target.checkRuns : performance.now() < deadline) {
    await sift(Array.from({ length: target.batch }, () => mutator.next()));
  }
  const kept = `${corpus.length - seeds.length} inputs kept beside ${seeds.length} seeds`;
  return `no finding; ${refused} refused, ${kept}, ${coverage.stretches - fromSeeds} new stretches of code`;
}

parentPort.postMessage(only ? await runOne(only, false).then(() => 'no finding') : await search());
