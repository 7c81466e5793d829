// Coverage-guided fuzzing of all that reads users' input. Run `npm run build` first; docs/fuzzing.md has the rest.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, parse, resolve } from 'node:path';
import { Command } from 'commander';
import { parseDecimal, parseInteger } from '../dist/base/validate.js';
import { supervise } from './fuzz/supervise.js';

const TARGET_FOLDER = join(import.meta.dirname, 'fuzz/targets');
const TARGETS = readdirSync(TARGET_FOLDER).map((file) => parse(file).name);
const HOME = process.cwd();
// Rewriting a file on a disk takes longer than all else in a run.
const SCRATCH_ROOT = existsSync('/dev/shm') ? '/dev/shm' : tmpdir();

const command = new Command('node scripts/fuzz.js')
  .argument('<target>', `${TARGETS.join(', ')}, all, or the path of a target's module`)
  .argument('[seconds]', 'for each target', (text) => parseDecimal('seconds', text, 0, 1e9), 60)
  .option('--seed <n>', 'default: a random one', (text) => parseInteger('--seed', text, 0, 2 ** 32))
  .option('--check', "each target's fixed number of runs from a fixed seed, whatever the time")
  .option('--blind', 'mutate the seeds alone, without learning from coverage')
  .option(
    '--hang <seconds>',
    'an input that takes longer is a hang',
    (text) => parseDecimal('--hang', text, 0.1, 1e9),
    20,
  )
  .option('--input <file>', 'run this one input, such as a saved finding')
  .addHelpText('after', '\nExample:\n  node scripts/fuzz.js capture 300')
  .parse();

const [chosen, seconds] = command.processedArgs;
const { check, blind, hang, input, seed = check ? 1 : Math.floor(Math.random() * 2 ** 32) } = command.opts();

/** Targets run inside an empty folder, where they keep their files. */
async function fuzzInScratch(path) {
  const job = { path, seed, seconds, check, blind, only: input && readFileSync(input) };
  const scratch = mkdtempSync(join(SCRATCH_ROOT, 'odp-emu-fuzz-'));
  process.chdir(scratch);
  try {
    return await supervise(job, hang);
  } finally {
    process.chdir(HOME);
    rmSync(scratch, { recursive: true, force: true });
  }
}

function save(name, finding) {
  mkdirSync('fuzz-findings', { recursive: true });
  const path = join('fuzz-findings', `${name}-${seed}`);
  writeFileSync(path, finding.input);
  return path;
}

if (process.env.ODP_EMU_CORPUS) process.env.ODP_EMU_CORPUS = resolve(process.env.ODP_EMU_CORPUS);
for (const target of chosen === 'all' ? TARGETS : [chosen]) {
  const path = TARGETS.includes(target) ? join(TARGET_FOLDER, `${target}.js`) : resolve(target);
  const { name } = parse(path);
  const { runs, summary, finding } = await fuzzInScratch(path);
  console.log(`${name}: seed ${seed}, ${runs} runs, ${finding?.text ?? summary}`);
  if (!finding) continue;
  console.log(`Repeat it with: node scripts/fuzz.js ${target} --input ${input ?? save(name, finding)}`);
  process.exitCode = 1;
}
