// The fuzzer must be able to fail.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { scratchFolder } from './support/files.js';

const SCRIPT = join(import.meta.dirname, '../scripts/fuzz.js');
const TARGET = join(import.meta.dirname, 'support/planted-target.js');

function fuzz(cwd, fault, ...flags) {
  const env = { ...process.env, PLANTED_FAULT: fault };
  return spawnSync(process.execPath, [SCRIPT, TARGET, ...flags], { cwd, env, encoding: 'utf8' });
}

test('coverage leads to a planted crash, whose input is saved', (t) => {
  const folder = scratchFolder(t);
  const { status, stdout } = fuzz(folder, 'crash', '--check');
  t.is(status, 1);
  t.regex(stdout, /TypeError/);
  const saved = readFileSync(join(folder, /--input (.*)/.exec(stdout)[1]));
  t.deepEqual(
    [...saved.subarray(0, 6)].map((byte) => byte >> 4),
    [1, 2, 3, 4, 5, 6],
  );
});

test('blind mutation does not find it in as many runs', (t) => {
  const { status, stdout } = fuzz(scratchFolder(t), 'crash', '--check', '--blind');
  t.is(status, 0);
  t.regex(stdout, /60\d\d\d runs, no finding/);
});

for (const [fault, flags, report] of [
  ['hang', ['--hang', '0.3'], /hang: no result after 0.3 s/],
  ['allocation', [], /allocation: 10\d\d MiB for an input of 6 bytes/],
]) {
  test(`a planted ${fault} is a finding`, (t) => {
    const folder = scratchFolder(t);
    writeFileSync(join(folder, 'input'), Buffer.from('102030405060', 'hex'));
    const { status, stdout } = fuzz(folder, fault, '--input', 'input', ...flags);
    t.is(status, 1);
    t.regex(stdout, report);
  });
}
