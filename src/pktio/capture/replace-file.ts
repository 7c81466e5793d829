import { accessSync, chmodSync, constants, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { ioError } from '../../base/errors.js';
import { outputName } from './byte-sink.js';
import { STANDARD_STREAM } from './byte-source.js';

/**
 * Calls `write` with the path to write to. For an existing regular file that is a draft beside it, which takes its
 * place once `write` has returned: until then the old contents can be read, and a failure leaves them alone.
 */
export function replaceFile(path: string, write: (target: string) => void): void {
  const original = attempt(path, () => replaceable(path));
  if (!original) return write(path);
  const draft = `${original}.${process.pid}.tmp`;
  try {
    write(draft);
    attempt(path, () => {
      chmodSync(draft, statSync(original).mode);
      renameSync(draft, original);
    });
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The real path of an existing regular file. */
function replaceable(path: string): string | undefined {
  if (path === STANDARD_STREAM || !statSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  accessSync(path, constants.W_OK);
  return realpathSync(path);
}

function attempt<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    throw ioError(`write ${outputName(path)}`, cause);
  }
}
