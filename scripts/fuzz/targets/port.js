// The input is a port's name. A port that opens forwards for a few steps, and must then close with nothing lost.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createOdp, OdpError } from 'odp-emu';
import { BUILT_IN_DRIVERS } from '../../../dist/pktio/drivers/index.js';
import { pcapBytes } from '../../../test/support/capture-bytes.js';
import { FRAME_SHAPES } from '../../../test/support/frames.js';
import { assertPlain, attempt, required } from '../common.js';

export const text = true;
export const batch = 32;
export const checkRuns = 1024;
export const dictionary = [
  ...'loop null pcap in out res us ns iface loops limit multiplier pps mbps pace capture none : = . , -'.split(' '),
  ...['loopdelay-ms', '__proto__', 'constructor', '.gz', '.pcapng', 'empty', '\0', '\x1b', ' ', 'é'],
  ...['0', '1', '63', '64', '0x10', '1e-6', '1e12', '1e999', '4294967296', '9007199254740991', 'NaN'],
];

export const seeds = () => [
  'loop',
  'loop:loop1',
  'null:0',
  'pcap:in=input',
  'pcap:in=empty:loops=0',
  'pcap:out=copy.pcapng.gz:res=us',
  'pcap:in=input:out=copy:loops=3:loopdelay-ms=5:limit=7',
  'pcap:in=input:iface=0:pace=capture:loops=2',
  ...['multiplier', 'pps', 'mbps'].map((key) => `pcap:in=input:out=copy:${key}=2.5:loops=0`),
];

/** Names that could mean a file outside the scratch folder, or a standard stream. */
const LEAVES_SCRATCH = /[/\\]|=-(:|$)/;
const CAPTURE = pcapBytes([0, 7, 3].map((seconds) => ({ bytes: FRAME_SHAPES.udp, seconds })));

// No spelling can open a TAP device, since this process has no such driver.
delete BUILT_IN_DRIVERS.tap;
const odp = createOdp({ clock: 'virtual' });
const pool = odp.pool.create('packets', { num: 256 });
const burst = odp.packet.burst(8);

function resetFolder() {
  for (const file of readdirSync('.')) rmSync(file);
  writeFileSync('input', CAPTURE);
  writeFileSync('empty', pcapBytes([]));
}

function forward(pktio) {
  pktio.start();
  for (let step = 0; step < 3; step++) {
    const count = pktio.inQueues[0].recv(burst, 8);
    const sent = pktio.outQueues[0].send(burst, count);
    for (let i = sent; i < count; i++) odp.packet.free(burst.get(i));
    odp.clock.sleep(1e9);
  }
}

export function run(input) {
  const name = input.toString();
  if (LEAVES_SCRATCH.test(name)) return;
  resetFolder();
  const pktio = odp.pktio.open(name, pool);
  assert.equal(odp.pktio.lookup(name), pktio);
  assertPlain(pktio.print().replaceAll('\n', ' '));
  const refusal = attempt(() => forward(pktio));
  required(() => {
    if (pktio.started) pktio.stop();
    pktio.close();
  });
  odp.warnings.length = 0;
  assert.equal(pool.stats().inUse, 0, 'the port leaked packets');
  if (/:in=input(:|$)/.test(name)) assert(readFileSync('input').equals(CAPTURE), 'the input was overwritten');
  if (refusal instanceof OdpError) throw refusal;
}
