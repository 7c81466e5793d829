import { gzipSync } from 'node:zlib';
import test from 'ava';
import { buildFrame, hashCrc32, hashCrc32c, hashCrcGen64 } from 'odp-emu';
import { noise } from '../support/frames.js';

const CHECK = Buffer.from('123456789');
const ALL_ONES = 0xffffffff;
/** What the register holds after a frame and its right FCS. */
const ETHERNET_RESIDUE = 0xdebb20e3;

/** From RFC 3720, appendix B.4, and the catalogue's check value. */
const CRC32C_VECTORS = [
  [new Uint8Array(32), 0x8a9136aa],
  [new Uint8Array(32).fill(0xff), 0x62a8ab43],
  [new Uint8Array(32).map((_, index) => index), 0x46dd794e],
  [new Uint8Array(32).map((_, index) => 31 - index), 0x113fdb5c],
  [CHECK, 0xe3069283],
];

const zlibCrc = (data) => gzipSync(data).subarray(-8).readUInt32LE(0);
const CRC32_VECTORS = [CHECK, ...[0, 1, 2, 3, 4, 7, 32, 48, 301].map((length) => noise(length, length))].map((data) => [
  data,
  zlibCrc(data),
]);
const framesWithFcs = [64, 68, 70, 71, 287, 400, 503].map((length) =>
  buildFrame()
    .ipv4()
    .udp()
    .payload(length - 46)
    .toBytes({ fcs: true }),
);
const reflected32 = (poly) => ({ width: 32, poly, reflectIn: true, reflectOut: true, xorOut: 0xffffffffn });

/** Rows are of the catalogue of parametrised CRC algorithms: name, poly, init, reflected, xorout and check. */
function checkCatalogue(t, width, rows) {
  for (const [name, poly, seed, reflect, xorOut, check] of rows) {
    const params = { width, poly, reflectIn: reflect, reflectOut: reflect };
    t.is(hashCrcGen64(CHECK, seed, { ...params, xorOut }), check, name);
    t.is(hashCrcGen64(CHECK, seed, params) ^ xorOut, check, name);
  }
}

test('hash_test_crc32c: the published vectors, and every short length', (t) => {
  for (const [data, crc] of CRC32C_VECTORS) t.is(~hashCrc32c(data, ALL_ONES) >>> 0, crc);
  for (const [data] of CRC32_VECTORS) {
    t.is(BigInt(~hashCrc32c(data, ALL_ONES) >>> 0), hashCrcGen64(data, 0xffffffffn, reflected32(0x1edc6f41n)));
  }
});

test('hash_test_crc32: agrees with zlib', (t) => {
  for (const [data, crc] of CRC32_VECTORS) t.is(~hashCrc32(data, ALL_ONES) >>> 0, crc);
});

test('hash_test_ethernet_crc32: a frame with its FCS leaves the residue', (t) => {
  for (const frame of framesWithFcs) t.is(hashCrc32(frame, ALL_ONES), ETHERNET_RESIDUE);
});

test('hash_test_ethernet_crc32_odd_align: also from an odd address', (t) => {
  for (const frame of framesWithFcs)
    t.is(hashCrc32(Uint8Array.of(0, ...frame).subarray(1), ALL_ONES), ETHERNET_RESIDUE);
});

test('hash_test_crc32_generic: ten 32-bit CRCs', (t) => {
  for (const [data, crc] of CRC32_VECTORS) t.is(hashCrcGen64(data, 0xffffffffn, reflected32(0x04c11db7n)), BigInt(crc));
  for (const [data, crc] of CRC32C_VECTORS)
    t.is(hashCrcGen64(data, 0xffffffffn, reflected32(0x1edc6f41n)), BigInt(crc));
  checkCatalogue(t, 32, [
    ['AUTOSAR', 0xf4acfb13n, 0xffffffffn, true, 0xffffffffn, 0x1697d06an],
    ['BZIP2', 0x04c11db7n, 0xffffffffn, false, 0xffffffffn, 0xfc891918n],
    ['D', 0xa833982bn, 0xffffffffn, true, 0xffffffffn, 0x87315576n],
    ['MPEG-2', 0x04c11db7n, 0xffffffffn, false, 0n, 0x0376e6e7n],
    ['POSIX', 0x04c11db7n, 0n, false, 0xffffffffn, 0x765e7680n],
    ['Q', 0x814141abn, 0n, false, 0n, 0x3010bf7fn],
    ['JAMCRC', 0x04c11db7n, 0xffffffffn, true, 0n, 0x340bc6d9n],
    ['XFER', 0xafn, 0n, false, 0n, 0xbd0be338n],
  ]);
});

test('hash_test_crc24_generic: seven 24-bit CRCs', (t) => {
  checkCatalogue(t, 24, [
    ['OPENPGP', 0x864cfbn, 0xb704cen, false, 0n, 0x21cf02n],
    ['FLEXRAY-A', 0x5d6dcbn, 0xfedcban, false, 0n, 0x7979bdn],
    ['FLEXRAY-B', 0x5d6dcbn, 0xabcdefn, false, 0n, 0x1f23b8n],
    ['INTERLAKEN', 0x328b63n, 0xffffffn, false, 0xffffffn, 0xb4f3e6n],
    ['LTE-A', 0x864cfbn, 0n, false, 0n, 0xcde703n],
    ['LTE-B', 0x800063n, 0n, false, 0n, 0x23ef52n],
    ['BLE', 0x00065bn, 0x555555n, true, 0n, 0xc25a56n],
  ]);
});

test('hash_test_crc16_generic: eight 16-bit CRCs', (t) => {
  checkCatalogue(t, 16, [
    ['ARC', 0x8005n, 0n, true, 0n, 0xbb3dn],
    ['UMTS', 0x8005n, 0n, false, 0n, 0xfee8n],
    ['CDMA2000', 0xc867n, 0xffffn, false, 0n, 0x4c06n],
    ['GENIBUS', 0x1021n, 0xffffn, false, 0xffffn, 0xd64en],
    ['T10-DIF', 0x8bb7n, 0n, false, 0n, 0xd0dbn],
    ['USB', 0x8005n, 0xffffn, true, 0xffffn, 0xb4c8n],
    ['KERMIT', 0x1021n, 0n, true, 0n, 0x2189n],
    ['X-25', 0x1021n, 0xffffn, true, 0xffffn, 0x906en],
  ]);
});
