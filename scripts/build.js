// Builds dist/. With --if-stale it does nothing while dist/ is newer than every source.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

process.chdir(join(import.meta.dirname, '..'));

const STAMP = 'dist/.built';
// Tools write to standard error, so that `npm run -s validation` prints TAP alone.
const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });

function isStale() {
  if (!existsSync(STAMP)) return true;
  const sources = ['src', 'assembly'].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  const builtAt = statSync(STAMP).mtimeMs;
  return [...sources, 'tsconfig.json'].some((path) => statSync(path).mtimeMs > builtAt);
}

if (!existsSync('node_modules/typescript')) run('npm', 'ci', '--ignore-scripts', '--include=dev');

if (!process.argv.includes('--if-stale') || isStale()) {
  rmSync('dist', { recursive: true, force: true });
  run(process.execPath, 'node_modules/typescript/bin/tsc');
  run(process.execPath, 'node_modules/assemblyscript/bin/asc.js', '--config', 'assembly/asconfig.json');
  run(process.execPath, 'scripts/merge-modules.js');
  chmodSync('dist/apps/main.js', 0o755);
  writeFileSync(STAMP, '');
}
