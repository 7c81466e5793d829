// Addresses as text, in the forms that Wireshark prints.
import { badArgument } from '../base/validate.js';
import { read16, read32 } from './wire.js';

const HEX_DIGITS = '0123456789abcdef';
const IPV4_FORM = new RegExp(
  `^${Array(4)
    .fill(String.raw`(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`)
    .join('[.]')}$`,
);
const MAC_FORMS = /^[\da-f]{1,2}([:-][\da-f]{1,2}){5}$|^[\da-f]{4}(\.?[\da-f]{4}){2}$/i;

/** Two hex digits for each byte from `start` up to `end`. */
export function formatHex(bytes: Uint8Array, start: number, end: number, separator = ''): string {
  let text = '';
  for (let at = start; at < end; at++) {
    text += (at > start ? separator : '') + HEX_DIGITS[bytes[at] >> 4] + HEX_DIGITS[bytes[at] & 15];
  }
  return text;
}

/** Reads `02:00:00:00:00:01`, and the forms with hyphens, with dots and with no separator. `what` names it in the error. */
export function parseMac(text: string, what = 'a MAC address'): Uint8Array {
  const typed = String(text).trim();
  if (!MAC_FORMS.test(typed)) throw badArgument(what, 'six hex bytes, like 02:00:00:00:00:01', text);
  return Uint8Array.from(typed.match(/[\da-f]{1,2}/gi)!, (byte) => parseInt(byte, 16));
}

/** Writes the six bytes at `at` as `02:00:00:00:00:01`. */
export function formatMac(bytes: Uint8Array, at = 0): string {
  return formatHex(bytes, at, at + 6, ':');
}

/** Reads `192.0.2.1` into four bytes. `what` names it in the error. */
export function parseIpv4(text: string, what = 'an IPv4 address'): Uint8Array {
  const parts = IPV4_FORM.exec(String(text).trim());
  if (!parts) throw badArgument(what, 'four numbers up to 255, like 192.0.2.1', text);
  const address = new Uint8Array(4);
  for (let i = 0; i < 4; i++) address[i] = Number(parts[i + 1]);
  return address;
}

/** Writes the four bytes at `at` as `192.0.2.1`. */
export function formatIpv4(bytes: Uint8Array, at = 0): string {
  return `${bytes[at]}.${bytes[at + 1]}.${bytes[at + 2]}.${bytes[at + 3]}`;
}

function groupBytes(group: string): number[] {
  if (group.includes('.')) return [...parseIpv4(group)];
  const word = parseInt(group, 16);
  return group === '' ? [] : [word >> 8, word & 0xff];
}

/** Reads `2001:db8::1` into sixteen bytes. `what` names it in the error. */
export function parseIpv6(text: string, what = 'an IPv6 address'): Uint8Array {
  const typed = String(text).trim();
  // The URL parser knows the grammar, and is loaded already: `node:net` would add 5 ms to every start.
  const isValid = /^[\da-f:.]+$/i.test(typed) && URL.canParse(`x://[${typed}]`);
  if (!isValid) throw badArgument(what, 'groups of hex digits, like 2001:db8::1', text);
  const [head, tail = []] = typed.split('::').map((half) => half.split(':').flatMap(groupBytes));
  const address = new Uint8Array(16);
  address.set(head);
  address.set(tail, 16 - tail.length);
  return address;
}

/** Writes the sixteen bytes at `at` in the short form of RFC 5952. */
export function formatIpv6(bytes: Uint8Array, at = 0): string {
  const groups: string[] = [];
  let gapStart = 0;
  let gapLength = 0;
  for (let index = 0, run = 0; index < 8; index++) {
    const word = read16(bytes, at + 2 * index);
    groups.push(word.toString(16));
    run = word === 0 ? run + 1 : 0;
    if (run > gapLength) [gapStart, gapLength] = [index + 1 - run, run];
  }
  if (gapLength < 2) return groups.join(':');
  if (gapStart === 0 && gapLength === 6) return `::${formatIpv4(bytes, at + 12)}`;
  if (gapStart === 0 && gapLength === 5 && groups[5] === 'ffff') return `::ffff:${formatIpv4(bytes, at + 12)}`;
  return `${groups.slice(0, gapStart).join(':')}::${groups.slice(gapStart + gapLength).join(':')}`;
}

/** Reads `192.0.2.1` as the unsigned number that `odp.packet.flow` and `odp.packet.get` give for it. */
export function ipv4Number(text: string): number {
  return read32(parseIpv4(text), 0);
}
