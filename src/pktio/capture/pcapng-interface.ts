import type { CaptureInterface, InterfaceChoice } from './decoder.js';
import type { InputWindow } from './input-window.js';
import { OptionCode, Row } from './layout.js';
import { blockOptions, optionText } from './pcapng-options.js';

const MAX_NAME_LENGTH = 256;
const MAX_SECONDS = 0xffffffffn;

/** An interface description block, and the conversion of its packets' timestamps. */
export class PcapngInterface implements CaptureInterface {
  readonly linkType: number;
  readonly snapLength: number;
  readonly name: string | undefined = undefined;
  readonly fcsLength: number = 0;
  readonly chosen: boolean;
  private readonly unitsPerSecond: bigint = 1_000_000n;
  private readonly offsetSeconds: bigint = 0n;
  private readonly nanosPerUnit: number;
  // The second that the last timestamp fell in. Others in that second need no 64-bit division.
  private seconds = 0;
  private startHigh = 0;
  private startLow = 0;
  private span = 0;

  /** Reads the block of `length` bytes at the window's position. */
  constructor(
    private readonly window: InputWindow,
    length: number,
    littleEndian: boolean,
    readonly id: number,
    choice: InterfaceChoice | undefined,
  ) {
    const { view, at } = window;
    this.linkType = view.getUint16(at + 8, littleEndian);
    this.snapLength = view.getUint32(at + 12, littleEndian) || Infinity;
    for (const [code, value] of blockOptions(view, at + 16, at + length - 4, littleEndian)) {
      const size = value.byteLength;
      if (code === OptionCode.InterfaceName) {
        this.name = optionText(new DataView(value.buffer, value.byteOffset, Math.min(size, MAX_NAME_LENGTH)));
      }
      if (code === OptionCode.TimeResolution && size === 1) this.unitsPerSecond = unitsPerSecond(value.getUint8(0));
      if (code === OptionCode.TimeOffset && size === 8) this.offsetSeconds = value.getBigInt64(0, littleEndian);
      if (code === OptionCode.FcsLength && size === 1) this.fcsLength = fcsBytes(value.getUint8(0));
    }
    this.nanosPerUnit = 1e9 / Number(this.unitsPerSecond);
    this.chosen = choice === undefined || choice === id || choice === this.name;
  }

  /** Stores the timestamp whose unsigned halves are `high` and `low` in `rows[row]`. */
  stamp(rows: Int32Array, row: number, high: number, low: number): void {
    const units = (high - this.startHigh) * 4294967296 + (low - this.startLow);
    if (units >= 0 && units < this.span) {
      rows[row + Row.Seconds] = this.seconds;
      rows[row + Row.Nanos] = units * this.nanosPerUnit;
    } else {
      this.stampNewSecond(rows, row, (BigInt(high) << 32n) | BigInt(low));
    }
  }

  private stampNewSecond(rows: Int32Array, row: number, time: bigint): void {
    const units = time % this.unitsPerSecond;
    const seconds = time / this.unitsPerSecond + this.offsetSeconds;
    if (seconds < 0n || seconds > MAX_SECONDS) {
      this.window.warn('time', 'timestamps outside the years 1970 to 2106 were left out');
      rows[row + Row.Seconds] = 0;
      rows[row + Row.Nanos] = -1;
      return;
    }
    this.startHigh = Number((time - units) >> 32n);
    this.startLow = Number((time - units) & 0xffffffffn);
    // With finer units than these, the product in `stamp` would be rounded.
    this.span = this.unitsPerSecond <= 1n << 32n ? Number(this.unitsPerSecond) : 0;
    rows[row + Row.Seconds] = this.seconds = Number(seconds) | 0;
    rows[row + Row.Nanos] = Number((units * 1_000_000_000n) / this.unitsPerSecond);
  }
}

/** The top bit chooses between negative powers of two and of ten. */
function unitsPerSecond(resolution: number): bigint {
  return (resolution & 0x80 ? 2n : 10n) ** BigInt(resolution & 0x7f);
}

/** The specification says bits and its example bytes, so files have both. */
function fcsBytes(length: number): number {
  return length < 8 ? length : length >> 3;
}
