// The input is a frame, for the parser, the fields and `dump`. A packet, in one segment or many, must agree with `Frame`.
import assert from 'node:assert/strict';
import { createOdp, dumpLines, fieldNames, Frame, OdpError } from 'odp-emu';
import { assertPlain, attempt, chooserFor, PROTOCOL_NUMBERS, required, seedFrames } from '../common.js';

export const batch = 64;
export const checkRuns = 1280;
export const dictionary = PROTOCOL_NUMBERS;
export const seeds = seedFrames;

const NAMES = fieldNames();
const VALUES = [0, 1, 4, 5, 6, 17, 20, 43, 255, 0x800, 0x86dd, 0xffff, '10.0.0.1', 'ff02::1', '02:00:00:00:00:09', 'x'];
const EVERY_CHECKSUM = { ipv4: true, udp: true, tcp: true, sctp: true };

const odp = createOdp({ clock: 'virtual' });
const packets = odp.packet;
const pools = [odp.pool.create('whole', { num: 128 }), odp.pool.create('pieces', { num: 2048, len: 64, segLen: 64 })];

function read(frame, choose) {
  const { bytes } = frame;
  assertPlain(String(frame));
  frame.payload();
  const [line] = dumpLines(
    [{ bytes, wireLength: frame.wireLength }],
    Array.from({ length: 12 }, () => choose(NAMES)),
  );
  assertPlain(line.replaceAll('\t', ' '));
  return frame.fields().map(([name]) => name);
}

function parse(packet, choose) {
  packets.parse(packet, { proto: choose(['eth', 'eth', 'ipv4', 'ipv6']), checksums: EVERY_CHECKSUM });
  packets.parseResult(packet);
  packets.flow(packet);
}

function edit(frame, packet, names, choose) {
  for (let edits = 0; edits < 3; edits++) {
    const [name, value] = [choose(names), choose(VALUES)];
    const isSet = attempt(() => frame.set(name, value));
    if (isSet instanceof OdpError) continue;
    assert.equal(packets.set(packet, name, value), isSet, `whether ${name} can be set`);
    assert.deepEqual(packets.toBytes(packet), frame.bytes, `the bytes after ${name}=${value}`);
  }
  assert.equal(packets.fixChecksums(packet), frame.fixChecksums(), 'the number of repairs');
  assert.deepEqual(packets.toBytes(packet), frame.bytes, 'the bytes after repairs');
  assert.equal(frame.fixChecksums(), 0, 'a repaired checksum is still wrong');
}

export function run(input) {
  const choose = chooserFor(input);
  const frame = new Frame(Uint8Array.from(input));
  const names = required(() => read(new Frame(input, input.length + choose([0, 0, 1, 1400])), choose));
  const packet = packets.from(choose(pools), input);
  required(() => {
    assert.equal(packets.summary(packet), String(frame));
    parse(packet, choose);
    edit(frame, packet, [...names, 'ip.dst', 'udp.dstport'], choose);
    // In checked mode this finds a write outside the packet.
    packets.free(packet);
  });
}
