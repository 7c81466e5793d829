// The input is a frame. Captures of it and its variants are compared under random rules, and the findings must add up.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { diffCaptures, Frame } from 'odp-emu';
import { pcapBytes } from '../../../test/support/capture-bytes.js';
import { assertPlain, chooserFor, PROTOCOL_NUMBERS, required, seedFrames } from '../common.js';

export const batch = 4;
export const checkRuns = 160;
export const dictionary = PROTOCOL_NUMBERS;
export const seeds = seedFrames;

const GROUPS = ['ttl', 'checksums', 'padding', 'fcs', 'payload', 'vlan', 'eth', 'ip', 'ipv6', 'tcp', 'frame.len'];
const TAG = Buffer.from('81000007', 'hex');

function variantOf(frame, choose) {
  const at = choose([...frame.subarray(0, 128).keys()]) ?? 0;
  const bytes = choose([
    () => frame,
    () => frame.map((byte, index) => (index === at ? byte ^ choose([1, 0x10, 0xff]) : byte)),
    () => frame.subarray(0, at),
    () => Buffer.concat([frame, Buffer.alloc(choose([1, 4, 18]))]),
    () => Buffer.concat([frame.subarray(0, 12), TAG, frame.subarray(12)]),
  ])();
  return { bytes, wire: choose([bytes.length, bytes.length, Math.max(frame.length, bytes.length)]) };
}

function rulesFor(frame, choose) {
  const names = [...GROUPS, ...new Frame(frame).fields().map(([name]) => name)];
  return {
    ignore: Array.from({ length: choose([0, 1, 3]) }, () => choose(choose([GROUPS, names]))),
    valid: choose([[], [], ['checksums']]),
    delta: choose([{}, {}, { ttl: -1 }, { 'udp.dstport': 3, 'ip.len': 4 }]),
    unordered: choose([false, true]),
  };
}

export function run(input) {
  const choose = chooserFor(input);
  const [expected, actual] = ['expected', 'actual'].map((name) => {
    const records = Array.from({ length: choose([1, 1, 2, 6]) }, () => variantOf(input, choose));
    const bytes = pcapBytes(records);
    writeFileSync(name, bytes);
    return bytes;
  });
  const rules = rulesFor(input, choose);
  const diff = required(() => diffCaptures('expected', 'actual', rules));
  assertPlain(diff.report.replaceAll('\n', ' '));
  assert.equal([...diff.jsonChunks()].join(''), JSON.stringify(diff));
  assert.equal(diff.expectedPackets - diff.missing.length, diff.actualPackets - diff.extra.length, 'pairs');
  assert(
    diff.changed.every(({ fields }) => fields.length > 0),
    'a change names no field',
  );
  if (rules.valid.length > 0 || Object.keys(rules.delta).length > 0) return;
  if (expected.equals(actual)) assert(diff.equal, 'a capture differs from itself');
  else if (rules.ignore.length === 0 && !rules.unordered) assert(!diff.equal, 'a difference was missed');
}
