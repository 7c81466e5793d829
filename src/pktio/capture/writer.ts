import { createRequire } from 'node:module';
import { badArgument } from '../../base/validate.js';
import { Backoff } from './backoff.js';
import { FileSink, outputName } from './byte-sink.js';
import { commentOptions, fileHeader, recordLength, type Encoding } from './encoder.js';
import { Block, CaptureLimit, Chunk, Pcap } from './layout.js';
import { padded } from './pcapng-options.js';

export interface WriterOptions {
  /** By default as {@link formatOfName} says, like `gzip`. */
  format?: 'pcap' | 'pcapng';
  resolution?: 'ns' | 'us';
  gzip?: boolean;
  fcsLength?: number;
  /** Where to gather records: `Chunk.Bytes` bytes. By default the writer has its own. */
  bytes?: Uint8Array;
  /** Makes a pipe non-blocking, so that `tryFlush` never waits. */
  polled?: boolean;
  /** The path that the file is a draft of, which then counts for its format and in messages. */
  name?: string;
}

/** The format that a file's name asks for. */
export function formatOfName(path: string): { format: 'pcap' | 'pcapng'; gzip: boolean } {
  return { format: /\.pcapng(\.gz)?$/i.test(path) ? 'pcapng' : 'pcap', gzip: /\.gz$/i.test(path) };
}

/**
 * Streams Ethernet frames to a capture. Each write to the file holds whole records, and one that fails is cut back to
 * the last of them, so the file is valid however the process ends. Compressed, each write is a gzip member.
 */
export class CaptureWriter {
  readonly encoding: Encoding;
  /** Whole records not yet written lie in `bytes[0..end)`. A caller may append its own while the writer is not `full`. */
  readonly bytes: Uint8Array;
  end = 0;
  private readonly view: DataView;
  private readonly sink: FileSink;
  private readonly gzip: boolean;
  private readonly backoff = new Backoff();
  /** What a flush has begun to write, and how far it has come. */
  private outgoing: Uint8Array | undefined = undefined;
  private written = 0;
  private failed = false;

  /** Creates or empties `path` (`-` is standard output), and writes the file header. */
  constructor(path: string, options: WriterOptions = {}) {
    const { name = path } = options;
    const named = formatOfName(name);
    this.encoding = {
      pcapng: (options.format ?? named.format) === 'pcapng',
      nanosPerUnit: options.resolution === 'us' ? 1000 : 1,
      fcsLength: options.fcsLength ?? 0,
    };
    this.gzip = options.gzip ?? named.gzip;
    this.bytes = options.bytes ?? new Uint8Array(Chunk.Bytes);
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
    this.sink = new FileSink(path, options.polled ?? false, outputName(name));
    this.outgoing = this.packed(fileHeader(this.encoding));
    this.tryFlush();
  }

  /** Whether a flush must finish before another record is added. */
  get full(): boolean {
    return this.end >= Chunk.TransferBytes || this.outgoing !== undefined;
  }

  /** Adds one frame, waiting for the output if need be. Only pcapng keeps `comments`. */
  write(frame: Uint8Array, seconds: number, nanos: number, wireLength: number, comments?: readonly string[]): void {
    if (this.full) this.flush();
    // No reader takes a longer record, so the rest of such a frame counts as snapped.
    const captured = frame.length > CaptureLimit.RecordBytes ? frame.subarray(0, CaptureLimit.RecordBytes) : frame;
    const units = Math.floor(nanos / this.encoding.nanosPerUnit);
    const wire = Math.max(wireLength, frame.length);
    if (this.encoding.pcapng) this.addBlock(captured, seconds, units, wire, comments);
    else this.addRecord(captured, seconds, units, wire);
  }

  /** Writes all that the output takes without waiting. Returns whether nothing is left. */
  tryFlush(): boolean {
    if (this.outgoing === undefined && this.end === 0) return true;
    const outgoing = (this.outgoing ??= this.gzip ? this.packed(this.bytes.subarray(0, this.end)) : this.bytes);
    const length = outgoing === this.bytes ? this.end : outgoing.length;
    while (this.written < length && !this.failed) {
      const count = this.writeSome(outgoing, length);
      if (count === 0) return false;
      this.written += count;
      this.backoff.reset();
    }
    this.outgoing = undefined;
    this.written = this.end = 0;
    return true;
  }

  flush(): void {
    while (!this.tryFlush()) this.backoff.pause();
  }

  /** Flushes and closes. After a failure, which has been thrown once, it only closes. */
  close(): void {
    try {
      this.flush();
    } finally {
      this.sink.close();
    }
  }

  private addRecord(frame: Uint8Array, seconds: number, units: number, wireLength: number): void {
    const { view, end } = this;
    view.setUint32(end, seconds, true);
    view.setUint32(end + 4, units, true);
    view.setUint32(end + 8, frame.length, true);
    view.setUint32(end + 12, wireLength, true);
    this.bytes.set(frame, end + Pcap.RecordHeaderBytes);
    this.end += Pcap.RecordHeaderBytes + frame.length;
  }

  private addBlock(
    frame: Uint8Array,
    seconds: number,
    units: number,
    wire: number,
    comments?: readonly string[],
  ): void {
    const { view, bytes, end } = this;
    const options = comments?.length ? commentOptions(comments) : undefined;
    const optionsAt = Block.PacketHeaderBytes + padded(frame.length);
    const length = optionsAt + (options?.length ?? 0) + 4;
    if (length > CaptureLimit.BlockBytes) {
      throw badArgument('a packet with its comments', `at most ${CaptureLimit.BlockBytes} bytes`, length);
    }
    const unitsPerSecond = 1e9 / this.encoding.nanosPerUnit;
    // The 64-bit time in two steps, each exact in a double.
    const lowPart = (seconds & 0xffff) * unitsPerSecond + units;
    const highPart = (seconds >>> 16) * unitsPerSecond + Math.floor(lowPart / 0x10000);
    view.setUint32(end, Block.EnhancedPacket, true);
    view.setUint32(end + 4, length, true);
    view.setUint32(end + 8, 0, true);
    view.setUint32(end + 12, highPart / 0x10000, true);
    view.setUint32(end + 16, (highPart << 16) | (lowPart & 0xffff), true);
    view.setUint32(end + 20, frame.length, true);
    view.setUint32(end + 24, wire, true);
    if (frame.length > 0) view.setUint32(end + optionsAt - 4, 0);
    bytes.set(frame, end + Block.PacketHeaderBytes);
    if (options) bytes.set(options, end + optionsAt);
    view.setUint32(end + length - 4, length, true);
    this.end += length;
  }

  private packed(bytes: Uint8Array): Uint8Array {
    if (!this.gzip) return bytes;
    const zlib = createRequire(import.meta.url)('node:zlib') as typeof import('node:zlib');
    return zlib.gzipSync(bytes);
  }

  private writeSome(outgoing: Uint8Array, length: number): number {
    try {
      return this.sink.write(outgoing, this.written, length);
    } catch (error) {
      this.failed = true;
      this.sink.unwrite(this.written - (outgoing === this.bytes ? this.wholeRecordsWritten() : 0));
      this.sink.close();
      throw error;
    }
  }

  private wholeRecordsWritten(): number {
    let whole = 0;
    for (let next = 0; next <= this.written; next += recordLength(this.view, next, this.encoding.pcapng)) whole = next;
    return whole;
  }
}
