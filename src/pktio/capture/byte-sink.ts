import { closeSync, constants, fstatSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { ioError } from '../../base/errors.js';
import { plainText } from '../../base/text.js';
import { STANDARD_STREAM, wouldBlock } from './byte-source.js';

const STANDARD_OUTPUT = 1;

export function outputName(path: string): string {
  return path === STANDARD_STREAM ? 'standard output' : plainText(path);
}

/** A file, a FIFO or standard output. */
export class FileSink {
  /** Anything but a regular file: somebody may be waiting at the other end. */
  readonly isStream: boolean;
  private fd = STANDARD_OUTPUT;

  /** Creates or empties the file. With `polled`, writing to a full pipe returns at once. */
  constructor(
    private readonly path: string,
    polled: boolean,
    private readonly name: string,
  ) {
    try {
      if (path !== STANDARD_STREAM) this.fd = openSync(path, 'w');
      const stats = fstatSync(this.fd);
      this.isStream = !stats.isFile();
      if (polled && (stats.isFIFO() || stats.isSocket())) this.stopBlocking();
    } catch (cause) {
      this.close();
      throw ioError(`write ${this.name}`, cause);
    }
  }

  /** Returns how many bytes were taken, which is 0 for a full pipe. */
  write(bytes: Uint8Array, start: number, end: number): number {
    try {
      return writeSync(this.fd, bytes, start, end - start);
    } catch (cause) {
      if (wouldBlock(cause)) return 0;
      throw ioError(`write ${this.name}`, cause);
    }
  }

  /** Takes the last `count` bytes back, where the output allows it. */
  unwrite(count: number): void {
    if (count > 0 && !this.isStream) ftruncateSync(this.fd, fstatSync(this.fd).size - count);
  }

  close(): void {
    const { fd } = this;
    this.fd = -1;
    try {
      if (fd > STANDARD_OUTPUT) closeSync(fd);
    } catch (cause) {
      // Network file systems report a full disk this late.
      throw ioError(`write ${this.name}`, cause);
    }
  }

  private stopBlocking(): void {
    // As for standard input, creating the stream is what makes the pipe non-blocking.
    if (this.path === STANDARD_STREAM) return void process.stdout;
    const blocking = this.fd;
    this.fd = openSync(this.path, constants.O_WRONLY | constants.O_NONBLOCK);
    closeSync(blocking);
  }
}
