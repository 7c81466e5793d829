import { closeSync, constants, fstatSync, openSync, readSync, type BigIntStats } from 'node:fs';
import { createRequire } from 'node:module';
import { OdpError, ioError } from '../../base/errors.js';
import { plainText } from '../../base/text.js';

export const enum Read {
  Ended = 0,
  /** Nothing yet: ask again. */
  Later = -1,
  /** Ended where more was promised. */
  CutOff = -2,
}

export interface ByteSource {
  /** Returns how many bytes it stored, or a {@link Read}. */
  read(target: Uint8Array, offset: number, length: number): number;
}

export const STANDARD_STREAM = '-';

export function inputName(path: string): string {
  return path === STANDARD_STREAM ? 'standard input' : plainText(path);
}

export function wouldBlock(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'EAGAIN';
}

/** A file, a FIFO or standard input. */
export class FileSource implements ByteSource {
  readonly stats: BigIntStats;
  /** A regular file opened by its path, which can be read again. */
  readonly seekable: boolean;
  /** Bytes read in this pass. */
  position = 0;
  /** Whether the last read found a pipe empty. */
  starved = false;
  private fd = 0;

  /** With `polled`, reading an empty pipe returns at once. Opening a FIFO waits for its writer either way. */
  constructor(
    private readonly path: string,
    polled: boolean,
    readonly name: string,
  ) {
    try {
      if (path !== STANDARD_STREAM) this.fd = openSync(path, 'r');
      this.stats = fstatSync(this.fd, { bigint: true });
      if (polled && (this.stats.isFIFO() || this.stats.isSocket())) this.stopBlocking();
    } catch (cause) {
      this.close();
      throw ioError(`read ${this.name}`, cause);
    }
    this.seekable = this.stats.isFile() && path !== STANDARD_STREAM;
    if (this.stats.isCharacterDevice()) this.refuseTerminal();
  }

  read(target: Uint8Array, offset: number, length: number): number {
    try {
      const count = readSync(this.fd, target, offset, length, this.seekable ? this.position : null);
      this.position += count;
      this.starved = false;
      return count;
    } catch (cause) {
      if (!wouldBlock(cause)) throw ioError(`read ${this.name}`, cause);
      this.starved = true;
      return Read.Later;
    }
  }

  close(): void {
    if (this.fd > 0) closeSync(this.fd);
    this.fd = -1;
  }

  private stopBlocking(): void {
    // Node has no fcntl, but it makes the pipe non-blocking when it creates the stream, which then stays paused.
    if (this.path === STANDARD_STREAM) return void process.stdin;
    const blocking = this.fd;
    this.fd = openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
    closeSync(blocking);
  }

  private refuseTerminal(): void {
    const { isatty } = createRequire(import.meta.url)('node:tty') as typeof import('node:tty');
    if (!isatty(this.fd)) return;
    this.close();
    throw new OdpError('BAD_ARGUMENT', `${this.name} is a terminal: pipe a capture into it, or name a file`);
  }
}
