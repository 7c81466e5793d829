import { fileURLToPath } from 'node:url';
import { compile, parseKernel, readKernel } from './compile.js';
import type { Program } from './ir.js';

/** Compiles source text. `file` names it in reports. Throws `BAD_KERNEL`, with the line, outside the subset. */
export function compileKernel(source: string, file = 'kernel.ts'): Program {
  return compile(parseKernel(source, file));
}

/** Compiles a `.ts` or `.js` file, which is never run. Throws `BAD_KERNEL`, with the line, outside the subset. */
export function compileKernelFile(path: string | URL): Program {
  return compile(readKernel(typeof path === 'string' ? path : fileURLToPath(path)));
}
