// The input is a capture file. Both readers get it: `readCapture`, and a pcap port, which must agree with it.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { createOdp, dumpLines, OdpError, readCapture, writeCapture } from 'odp-emu';
import { pack, pcapBytes, pcapngBlocks } from '../../../test/support/capture-bytes.js';
import { corpusFiles } from '../../../test/support/files.js';
import { FRAME_SHAPES } from '../../../test/support/frames.js';
import { assertPlain, attempt, chooserFor, required } from '../common.js';

const LINK_TYPES = [0, 1, 12, 14, 101, 108, 113, 228, 229, 276];
const { udp, tcp6 } = FRAME_SHAPES;

export const batch = 16;
export const checkRuns = 320;
export const dictionary = [
  0x0a0d0d0a,
  0x1a2b3c4d,
  0xa1b2c3d4,
  0xa1b23c4d,
  0xa1b2cd34,
  0x1b5b324a,
  ...LINK_TYPES,
].flatMap((value) => [false, true].map((bigEndian) => pack(bigEndian, [32, value])));

function pcapngSeed(bigEndian) {
  const { section, iface, enhanced, obsolete, simple, block } = pcapngBlocks(bigEndian);
  const options = [
    [2, 'eth0'],
    [9, [8, 9]],
    [13, [8, 4]],
    [14, [64, 1000]],
  ];
  return Buffer.concat([
    section(),
    iface({ options }),
    iface({ linkType: 101, snapLength: 40 }),
    enhanced(udp, {
      time: 2n ** 60n,
      options: [
        [1, 'a comment'],
        [2, [32, 4 << 5]],
      ],
    }),
    block(5, 'statistics'),
    obsolete(tcp6.subarray(14), { id: 1 }),
    simple(udp),
  ]);
}

export function seeds() {
  const records = [
    { bytes: udp, seconds: 1 },
    { bytes: tcp6, wire: 1500 },
  ];
  const made = [
    ...LINK_TYPES.map((linkType, index) => pcapBytes(records, { linkType, bigEndian: index % 2 === 0 })),
    pcapBytes(records, { magic: 0xa1b23c4d }),
    pcapngSeed(false),
    pcapngSeed(true),
    Buffer.concat([pcapngSeed(false), pcapngSeed(true)]),
  ];
  const real = corpusFiles().map(({ path }) => readFileSync(path).subarray(0, 1024));
  return [...made, gzipSync(made[1]), Buffer.concat([gzipSync(made.at(-1)), gzipSync(made.at(-1))]), ...real];
}

const odp = createOdp({ clock: 'virtual' });
const pool = odp.pool.create('packets', { num: 2048, len: 256 });
const burst = odp.packet.burst(32);

function readByLibrary(path, choice) {
  const records = [];
  const error = attempt(() => {
    for (const record of readCapture(path, { interface: choice, onWarning: assertPlain })) records.push(record);
  });
  if (error) assertPlain(error.message);
  return { records, error };
}

function receiveAll(pktio, frames) {
  // The parser would drop some frames, as ODP's does.
  pktio.configure({ parser: 'none' });
  pktio.start();
  while (!pktio.port.driver.ended) {
    const count = pktio.inQueues[0].recv(burst, 32);
    for (let i = 0; i < count; i++) frames.push(odp.packet.toBytes(burst.get(i)));
    odp.packet.freeBurst(burst, count);
  }
}

function readByPort(choice) {
  const frames = [];
  const pktio = attempt(() => odp.pktio.open(`pcap:in=input${choice === undefined ? '' : `:iface=${choice}`}`, pool));
  if (pktio instanceof OdpError) return frames;
  attempt(() => receiveAll(pktio, frames));
  if (pktio.started) pktio.stop();
  pktio.close();
  odp.warnings.splice(0).forEach(assertPlain);
  assert.equal(pool.stats().inUse, 0, 'the port leaked packets');
  return frames;
}

const framesOf = (records) => records.map(({ bytes }) => bytes);

export function run(input) {
  const choose = chooserFor(input);
  // A mutated gzip stream fails its check, so damage inside a sound one has to be made afresh.
  writeFileSync('input', choose([true, ...Array(7)]) ? gzipSync(input) : input);
  const choice = choose([1, 'eth0', ...Array(14)]);
  const { records, error } = readByLibrary('input', choice);
  assert.deepEqual(readByPort(choice), framesOf(records), 'the port and readCapture disagree');
  for (const line of dumpLines(records)) assertPlain(line);
  if (error) throw error;
  if (!choose([true, false, false, false])) return;
  const copy = choose(['copy.pcap', 'copy.pcapng']);
  required(() => writeCapture(copy, records));
  assert.deepEqual(framesOf(readByLibrary(copy).records), framesOf(records), 'a copy reads back otherwise');
}
