// Files and flags that list things, one to a line or between commas: routes, patterns, rules.
import { closeSync, openSync, readSync } from 'node:fs';
import { ioError, OdpError } from './errors.js';
import { plainText } from './text.js';

/** Reads a whole file or pipe, and stops as soon as it is past `maxBytes`. */
export function readBounded(path: string, maxBytes: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(maxBytes + 1);
  let length = 0;
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    for (let got = -1; got !== 0 && length <= maxBytes; length += got) {
      got = readSync(file, bytes, length, bytes.length - length, null);
    }
  } catch (cause) {
    throw ioError(`read ${plainText(path)}`, cause);
  } finally {
    if (file !== undefined) closeSync(file);
  }
  if (length > maxBytes) throw new OdpError('BAD_ARGUMENT', plainText(`${path} is longer than ${maxBytes} bytes`));
  return bytes.subarray(0, length);
}

/** Parses each line of a UTF-8 file, trimmed, but those that are blank or start with `#`. An error names its line. */
export function readLines<T>(path: string, maxBytes: number, parse: (line: string) => T): T[] {
  const lines = new TextDecoder().decode(readBounded(path, maxBytes)).split(/\r\n?|\n/);
  return lines.flatMap((typed, index) => {
    const line = typed.trim();
    try {
      if (/[\0\ufffd]/.test(line) && !line.startsWith('#'))
        throw new OdpError('BAD_ARGUMENT', 'this is not UTF-8 text');
      return line === '' || line.startsWith('#') ? [] : [parse(line)];
    } catch (error) {
      if (!(error instanceof OdpError)) throw error;
      throw new OdpError(error.code, plainText(`${path}, line ${index + 1}: ${error.message}`));
    }
  });
}

const MAX_LIST_BYTES = 256 << 20;

/** As `readLines`, for lists in which a `#` anywhere starts a comment. */
export function readListFile(path: string, read: (line: string) => void): void {
  readLines(path, MAX_LIST_BYTES, (line) => read(line.split('#', 1)[0].trim()));
}
