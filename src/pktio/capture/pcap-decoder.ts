import { nextPacket, oversizeRecord, type CaptureInterface, type Decoder } from './decoder.js';
import type { InputWindow } from './input-window.js';
import { CaptureLimit, Pcap, Row } from './layout.js';
import { LinkType, convertToEthernet, linkHeaderBytes, unsupportedLinkType } from './link-types.js';

const FCS_PRESENT = 1 << 26;
const RESERVED_LINK_BITS = 0x0bff0000;

export function isPcapMagic(magic: number): boolean {
  return magic === Pcap.MicrosecondMagic || magic === Pcap.NanosecondMagic || magic === Pcap.ModifiedMagic;
}

/** Classic pcap, as draft-ietf-opsawg-pcap describes it. */
export class PcapDecoder implements Decoder {
  readonly littleEndian: boolean;
  readonly interfaces: readonly CaptureInterface[];
  private readonly linkType: number;
  private readonly headerBytes: number;
  private readonly nanosPerUnit: number;
  /** Up to version 2.3 the two lengths of a record may come in either order. */
  private readonly lengthsUnordered: boolean;

  /** Consumes the file header, which must be in the window. */
  constructor(private readonly window: InputWindow) {
    const { view, at } = window;
    const little = (this.littleEndian = isPcapMagic(view.getUint32(at, true)));
    const magic = view.getUint32(at, little);
    const major = view.getUint16(at + 4, little);
    const minor = view.getUint16(at + 6, little);
    if (major !== 2) throw window.refuse(`unsupported pcap version ${major}.${minor}`);
    const link = view.getUint32(at + 20, little);
    if (link & RESERVED_LINK_BITS) throw window.refuse(`damaged file header: link type 0x${link.toString(16)}`);
    this.linkType = link & 0xffff;
    if (linkHeaderBytes(this.linkType) < 0) throw window.refuse(unsupportedLinkType(this.linkType));
    const fcsLength = link & FCS_PRESENT ? 2 * (link >>> 28) : 0;
    this.interfaces = [{ linkType: this.linkType, name: undefined, fcsLength }];
    this.headerBytes = Pcap.RecordHeaderBytes + (magic === Pcap.ModifiedMagic ? 8 : 0);
    this.nanosPerUnit = magic === Pcap.NanosecondMagic ? 1 : 1000;
    this.lengthsUnordered = minor < 4;
    window.at += Pcap.FileHeaderBytes;
  }

  decode(rows: Int32Array): number {
    const { window, littleEndian, headerBytes, nanosPerUnit, lengthsUnordered } = this;
    const { view, end } = window;
    let { at } = window;
    let number = window.packets | 0;
    let row = 0;
    for (; row < rows.length && at + headerBytes <= end; row += Row.Width) {
      let length = view.getUint32(at + 8, littleEndian);
      const otherLength = view.getUint32(at + 12, littleEndian);
      // Some writers leave the wire length 0. No frame is shorter than what was captured of it.
      const wireLength = Math.max(length, otherLength);
      if (lengthsUnordered) length = Math.min(length, otherLength);
      if (length > CaptureLimit.RecordBytes) {
        if (row > 0) break;
        throw oversizeRecord(window, length);
      }
      if (at + headerBytes + length > end) break;
      const nanos = view.getUint32(at + 4, littleEndian) * nanosPerUnit;
      rows[row + Row.Offset] = at + headerBytes;
      rows[row + Row.Length] = length;
      rows[row + Row.WireLength] = wireLength;
      rows[row + Row.Seconds] = view.getInt32(at, littleEndian);
      rows[row + Row.Nanos] = nanos;
      rows[row + Row.Number] = number = (number + 1) | 0;
      rows[row + Row.Interface] = 0;
      rows[row + Row.Block] = 0;
      if (nanos >= 1e9) carrySeconds(rows, row, nanos);
      if (this.linkType !== LinkType.Ethernet) convertToEthernet(window, this.linkType, rows, row);
      at += headerBytes + length;
    }
    window.at = at;
    window.packets += row / Row.Width;
    return row / Row.Width;
  }

  finish(): string | undefined {
    return this.window.available > 0 ? nextPacket(this.window) : undefined;
  }
}

/** Writers that round can leave a whole second in the fraction. */
function carrySeconds(rows: Int32Array, row: number, nanos: number): void {
  rows[row + Row.Seconds] += Math.floor(nanos / 1e9);
  rows[row + Row.Nanos] = nanos % 1e9;
}
