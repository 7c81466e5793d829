// The steps over tunnel headers whose size varies.
import { type Header, Kind } from './header.js';
import { kindOfEtherType, kindOfIpVersion } from './next-header.js';
import { EtherType, read16 } from './wire.js';

/** Each but `Routing` adds a word to the header (RFC 2784, 2890 and 2637). */
export const enum GreFlag {
  Checksum = 0x8000,
  Routing = 0x4000,
  Key = 0x2000,
  Sequence = 0x1000,
  Acknowledgment = 0x0080,
}

const enum Gtp {
  Size = 8,
  VersionMask = 0xf0,
  Version1 = 0x30,
  OptionalFields = 7,
  Extension = 4,
  UserData = 0xff,
}

export function stepGre(header: Header): Kind {
  header.size = 4;
  if (!header.has(4)) return Kind.None;
  const flags = read16(header.bytes, header.start);
  const type = read16(header.bytes, header.start + 2);
  if (flags & (GreFlag.Checksum | GreFlag.Routing)) header.size += 4;
  if (flags & GreFlag.Key) header.size += 4;
  if (flags & GreFlag.Sequence) header.size += 4;
  if (flags & GreFlag.Acknowledgment && type === EtherType.Ppp) header.size += 4;
  if (flags & GreFlag.Routing && !skipGreRoutes(header)) return Kind.None;
  // ERSPAN's first version has no header of its own, and is known by the lack of a sequence number.
  if (type === EtherType.Erspan) return flags & GreFlag.Sequence ? Kind.Erspan : Kind.Eth;
  return type === EtherType.Erspan3 ? Kind.Erspan : kindOfEtherType(type);
}

/** The list of source routes ends with an empty one (RFC 1701). */
function skipGreRoutes(header: Header): boolean {
  while (header.has(header.size + 4)) {
    const length = header.bytes[header.start + header.size + 3];
    header.size += 4 + length;
    if (length === 0) return true;
  }
  return false;
}

export function stepErspan(header: Header): Kind {
  const isType3 = header.bytes[header.start] >> 4 === 2;
  header.size = isType3 ? 12 : 8;
  if (isType3 && header.has(12) && header.bytes[header.start + 11] & 1) header.size += 8;
  return Kind.Eth;
}

export function stepGeneve(header: Header): Kind {
  header.size = 8 + 4 * (header.bytes[header.start] & 0x3f);
  return header.has(4) ? kindOfEtherType(read16(header.bytes, header.start + 2)) : Kind.None;
}

/** GTP-U, of 3GPP TS 29.281. Each extension begins with its length in words, and ends with the next one's type. */
export function stepGtp(header: Header): Kind {
  const { bytes, start } = header;
  header.size = bytes[start] & Gtp.OptionalFields ? Gtp.Size + 4 : Gtp.Size;
  if ((bytes[start] & Gtp.VersionMask) !== Gtp.Version1 || !header.has(header.size + 1)) return Kind.None;
  while (bytes[start] & Gtp.Extension && bytes[start + header.size - 1] !== 0) {
    const words = bytes[start + header.size];
    header.size += 4 * words;
    if (words === 0 || !header.has(header.size + 1)) return Kind.None;
  }
  return bytes[start + 1] === Gtp.UserData ? kindOfIpVersion(bytes[start + header.size]) : Kind.None;
}
