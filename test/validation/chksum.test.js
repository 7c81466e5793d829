import test from 'ava';
import { buildFrame, chksumOnesComp16 } from 'odp-emu';
import { noise } from '../support/frames.js';

const fold = (sum) => (sum > 0xffff ? fold((sum % 0x10000) + Math.floor(sum / 0x10000)) : sum);

/** Gives the sum of any range that starts on an even byte, from running totals of little-endian words. */
function referenceSums(data) {
  const totals = new Float64Array(data.length + 1);
  data.forEach((byte, index) => (totals[index + 1] = totals[index] + (index % 2 ? byte << 8 : byte)));
  return (start, length) => fold(totals[start + length] - totals[start]);
}

/** A UDP datagram over IPv4, behind its pseudo-header. */
function withPseudoHeader(payload) {
  const frame = buildFrame().ipv4().udp().payload(payload).toBytes();
  return Buffer.concat([frame.subarray(26, 34), Buffer.of(0, 17), frame.subarray(38, 40), frame.subarray(34)]);
}

test('chksum_ones_complement_ip: a correct IPv4 header sums to all ones', (t) => {
  const byHand = ['450000730000400040 11b861c0a80001c0a800c7', '4500003c1c46400040 06b1e6ac100a63ac100a0c'];
  for (const hex of byHand) t.is(chksumOnesComp16(Buffer.from(hex.replace(' ', ''), 'hex')), 0xffff);
  for (const id of [0, 1, 0x8000, 0xffff]) {
    t.is(chksumOnesComp16(buildFrame().ipv4({ id }).udp().toBytes().subarray(14, 34)), 0xffff);
  }
  t.is(chksumOnesComp16(Uint8Array.of(0x12, 0x34)), 0x3412);
});

test('chksum_ones_complement_udp: datagrams of odd and even length sum to all ones', (t) => {
  for (const length of [18, 19, 39, 89]) {
    const data = withPseudoHeader(noise(length, length));
    t.is(referenceSums(data)(0, data.length), 0xffff);
    t.is(chksumOnesComp16(data), 0xffff);
  }
});

test('chksum_ones_complement_udp_long: whole, and in seven pieces, it gives the checksum', (t) => {
  const datagram = withPseudoHeader(noise(1471, 1));
  const checksum = datagram.readUInt16LE(18);
  datagram.writeUInt16LE(0, 18);
  const data = Buffer.concat([datagram, Buffer.alloc(11, 0x5a)]).subarray(0, datagram.length);
  t.is(chksumOnesComp16(data) ^ 0xffff, checksum);
  t.is(referenceSums(data)(0, data.length) ^ 0xffff, checksum);
  const pieces = Array.from({ length: 7 }, (_, index) => data.subarray(index * 214, (index + 1) * 214));
  t.is(fold(pieces.reduce((sum, piece) => sum + chksumOnesComp16(piece), 0)) ^ 0xffff, checksum);
});

test('chksum_ones_complement_pseudorandom: every length below 10000, at many alignments', (t) => {
  const data = noise(44000, 2);
  const expected = referenceSums(data);
  const wrong = [];
  for (let length = 1; length < 10000; length++) {
    for (let round = 0; round < (length < 256 ? 200 : 4); round++) {
      const start = 2 * ((length * 7919 + round * 104729) % 16384);
      if (chksumOnesComp16(data.subarray(start, start + length)) !== expected(start, length)) wrong.push(length);
    }
  }
  t.deepEqual(wrong, []);
});

test('chksum_ones_complement_very_long: 64 KiB of nearly all ones loses no carry', (t) => {
  const data = new Uint8Array(65536 + 8).fill(0xff);
  const wrong = [];
  for (let round = 0; round < 100; round++) {
    const expected = referenceSums(data);
    for (let length = 65528; length <= 65536; length++) {
      for (let start = 0; start <= 8; start += 2) {
        if (chksumOnesComp16(data.subarray(start, start + length)) !== expected(start, length)) wrong.push(round);
      }
    }
    data[(round * 40503) % 65536] &= round * 37;
  }
  t.deepEqual(wrong, []);
});
