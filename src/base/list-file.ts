import { readFileSync, statSync } from 'node:fs';
import { ioError, OdpError } from './errors.js';

const MAX_BYTES = 256 << 20;

function readText(path: string): string {
  try {
    if (statSync(path).size <= MAX_BYTES) return readFileSync(path, 'utf8');
  } catch (error) {
    throw ioError(`read ${path}`, error);
  }
  throw new OdpError('BAD_ARGUMENT', `${path} is larger than the limit of ${MAX_BYTES >> 20} MiB`);
}

/** Gives `read` each line of a file, trimmed and without its `#` comment, unless that leaves nothing. Errors name the line. */
export function readListFile(path: string, read: (line: string) => void): void {
  for (const [index, raw] of readText(path)
    .split(/\r\n?|\n/)
    .entries()) {
    // `trim` takes a byte order mark too.
    const line = raw.split('#', 1)[0].trim();
    try {
      if (line.includes('\0')) throw new OdpError('BAD_ARGUMENT', 'the file is not UTF-8 text');
      if (line !== '') read(line);
    } catch (error) {
      if (!(error instanceof OdpError)) throw error;
      throw new OdpError(error.code, `${path}, line ${index + 1}: ${error.message}`);
    }
  }
}
