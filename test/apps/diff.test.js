import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';
import { scratchFile } from '../support/captures.js';
import { runCommand, startCommand } from '../support/command.js';
import { captureOf, serialFrame, stamped, times } from '../support/replay.js';

const frames = times(20, (serial) => serialFrame(serial));
const lowered = times(20, (serial) => serialFrame(serial, { ip: { ttl: 63 } }));

test('equal captures exit 0, whatever their formats', async (t) => {
  const { status, stdout } = await runCommand([
    'diff',
    captureOf(t, frames),
    captureOf(t, stamped(frames), 'b.pcapng.gz'),
  ]);
  t.is(status, 0);
  t.regex(stdout, /are equal: 20 packets\n$/);
});

test('--json is one object with every finding, and a difference exits 1', async (t) => {
  const actual = [...frames.with(9, lowered[9]).toSpliced(2, 1), frames[0]];
  const { status, stdout, stderr } = await runCommand(['diff', '--json', captureOf(t, frames), captureOf(t, actual)]);
  t.deepEqual([status, stderr], [1, '']);
  t.deepEqual(JSON.parse(stdout), {
    equal: false,
    expectedPackets: 20,
    actualPackets: 20,
    warnings: [],
    missing: [{ packet: 3 }],
    extra: [{ packet: 20 }],
    changed: [{ packet: 10, actualPacket: 9, fields: ['ip.ttl', 'ip.checksum'] }],
    moved: [],
  });
});

test('each rule has its flag', async (t) => {
  const files = [captureOf(t, stamped(frames)), captureOf(t, stamped(lowered.toReversed()))];
  const statusOf = async (flags) => (await runCommand(['diff', ...files, ...flags.split(' ')])).status;
  const statuses = {
    '--delta ttl=-1': 1,
    '--unordered --delta ttl=-1': 0,
    '--unordered --delta ttl=+1': 1,
    '--unordered --delta ttl=-1 --time': 1,
    '--unordered --ignore ttl --valid checksums': 0,
    '--unordered --ignore ip.ttl,ip.checksum': 0,
  };
  t.deepEqual(await Promise.all(Object.keys(statuses).map(statusOf)), Object.values(statuses));
});

test('either capture may come from standard input', async (t) => {
  const input = readFileSync(captureOf(t, frames.slice(1), 'in.pcap.gz'));
  const { status, stdout } = await runCommand(['diff', captureOf(t, frames), '-'], { input });
  t.is(status, 1);
  t.regex(stdout, /^actual: +standard input, 19 packets\n\nmissing packet 1: /m);
});

test('a cut-off capture is a failure that names the packet', async (t) => {
  const cut = scratchFile(t, readFileSync(captureOf(t, frames)).subarray(0, -9));
  const { status, stdout, stderr } = await runCommand(['diff', captureOf(t, frames.slice(0, -1)), cut]);
  t.is(status, 1);
  t.regex(stderr, /cut off in packet 20/);
  t.regex(stdout, /a capture is cut off/);
});

test('bad usage and bad input are one line and exit 2', async (t) => {
  const good = captureOf(t, frames);
  const text = join(dirname(good), 'notes.txt');
  writeFileSync(text, 'these are not the packets at all');
  const causes = [
    [[good, good, '--ignore', 'eth.scr'], /did you mean eth\.src/],
    [[good, good, '--delta', 'ttl'], /FIELD=N/],
    [[good, `${good}.absent`], /no such file/],
    [[text, good], /notes\.txt: not a pcap/],
    [['-', '-'], /only one of the two/],
  ];
  for (const [args, cause] of causes) {
    const { status, stdout, stderr } = await runCommand(['diff', ...args]);
    t.deepEqual([status, stdout, stderr.split('\n').length], [2, '', 2]);
    t.regex(stderr, cause);
  }
});

test('a reader that goes away in mid-JSON is no error', async (t) => {
  const many = captureOf(
    t,
    times(50_000, () => frames[0]),
  );
  const { child, result } = startCommand(['diff', '--json', many, captureOf(t, [])]);
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  child.stdout.destroy();
  result.catch(() => {});
  const status = await new Promise((resolve) => child.on('close', resolve));
  t.deepEqual([status, stderr], [1, '']);
});
