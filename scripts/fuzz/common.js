// What the targets share.
import assert from 'node:assert/strict';
import { crc32 } from 'node:zlib';
import { OdpError, plainText, readCapture } from 'odp-emu';
import { Random } from '../../dist/base/random.js';
import { corpusFiles } from '../../test/support/files.js';
import { FRAME_SHAPES } from '../../test/support/frames.js';

/** Further choices follow from the input, so that it alone repeats a finding. */
export function chooserFor(input) {
  const random = new Random(crc32(input));
  return (choices) => choices[random.below(choices.length)];
}

/** The result of `call`, or the OdpError that it threw, so that a run can go on after a refusal. */
export function attempt(call) {
  try {
    return call();
  } catch (error) {
    if (error instanceof OdpError) return error;
    throw error;
  }
}

/** For a call that has no right to refuse. */
export function required(call) {
  const result = attempt(call);
  if (result instanceof OdpError) throw new Error(`a sound call was refused: ${result.stack}`);
  return result;
}

export function assertPlain(text) {
  assert.equal(text, plainText(text), 'text for the terminal has a control character');
}

export const readableCorpus = () => corpusFiles().filter(({ expect }) => expect.startsWith('ok'));

/** One frame of each shape that the tests build, and the first of each capture of the corpus. */
export function seedFrames() {
  const real = readableCorpus().flatMap(({ path }) => {
    const [first] = readCapture(path, { onWarning() {} });
    return first ? [first.bytes.subarray(0, 256)] : [];
  });
  return [...Object.values(FRAME_SHAPES), ...real];
}

/** EtherTypes, the ports of tunnels, and IP protocol numbers. */
export const PROTOCOL_NUMBERS =
  '0800 0806 86dd 8100 88a8 9100 8847 8864 6558 88be 22eb 12b5 17c1 0868 00 01 04 06 11 29 2b 2c 2f 32 33 3a 3c 84'
    .split(' ')
    .map((hex) => Buffer.from(hex, 'hex'));
