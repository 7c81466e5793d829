import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';

export const commandPath = join(import.meta.dirname, '../../dist/apps/main.js');

/** Starts `odp-emu`. `result` resolves to its exit status and output, with standard output also as `bytes`. */
export function startCommand(args, { input, env, cwd } = {}) {
  const child = spawn(process.execPath, [commandPath, ...args], { cwd, env: { ...process.env, ...env } });
  // The command may exit without reading all of its input.
  child.stdin.on('error', () => {}).end(input);
  const result = Promise.all([once(child, 'close'), buffer(child.stdout), text(child.stderr)]).then(
    ([[status], bytes, stderr]) => ({ status, stdout: bytes.toString(), bytes, stderr }),
  );
  return { child, result };
}

export const runCommand = (args, options) => startCommand(args, options).result;
