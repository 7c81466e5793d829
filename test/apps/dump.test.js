import { once } from 'node:events';
import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { buildFrame, dumpLines, readCapture, writeCapture } from 'odp-emu';
import { runCommand, startCommand } from '../support/command.js';
import { corpusFiles, scratchFolder } from '../support/files.js';
import { FRAME_SHAPES } from '../support/frames.js';

function captureOf(t, frames, name = 'in.pcap') {
  const path = join(scratchFolder(t), name);
  writeCapture(path, frames);
  return path;
}

for (const { file, path, expectedPath } of corpusFiles().filter(({ expect }) => expect === 'ok')) {
  test(`agrees with tshark's table of ${file}`, (t) => {
    const [header, ...rows] = readFileSync(expectedPath, 'utf8').split('\n').slice(0, -1);
    t.deepEqual([...dumpLines(readCapture(path), header.split('\t'))], rows);
  });
}

test('prints the chosen fields between tabs, with an empty cell for one that is absent', async (t) => {
  const input = readFileSync(captureOf(t, [{ bytes: FRAME_SHAPES.udp, time: 1700000000123456789n }, FRAME_SHAPES.arp]));
  const { status, stdout } = await runCommand(['dump', '-', '--fields', 'frame.time_epoch, IP.src,eth.type'], {
    input,
  });
  t.deepEqual([status, stdout], [0, '1700000000.123456789\t192.0.2.1\t0x0800\n0.000000000\t\t0x0806\n']);
});

test('prints a summary, with comments as plain text', async (t) => {
  const bad = buildFrame().vlan({ id: 7 }).ipv6().tcp({ flags: 'SA', ack: 1, checksum: 1 }).toBytes();
  const frames = [
    { bytes: FRAME_SHAPES.arp, comments: ['\x1b[2J'] },
    { bytes: bad, time: 1500n },
  ];
  t.deepEqual((await runCommand(['dump', captureOf(t, frames, 'in.pcapng')])).stdout.split('\n'), [
    '     1   0.000000000  ARP who has 192.0.2.2, tell 192.0.2.1 (42 bytes)  # \\u001b[2J',
    '     2   0.000001500  vlan 7 [2001:db8::1]:40000 > [2001:db8::2]:40001 TCP [SYN,ACK] seq 0 ack 1 len 0 [bad tcp.checksum] (78 bytes)',
    '',
  ]);
});

test('a misspelt field is bad usage, and a cut-off capture a warning', async (t) => {
  const path = captureOf(t, [FRAME_SHAPES.udp, FRAME_SHAPES.tcp]);
  truncateSync(path, 200);
  t.like(await runCommand(['dump', path, '--fields', 'frame.time_epoc']), {
    status: 2,
    stdout: '',
    stderr: 'odp-emu: unknown field "frame.time_epoc": did you mean frame.time_epoch?\n',
  });
  const { status, stdout, stderr } = await runCommand(['dump', path, '--fields', 'frame.len']);
  t.deepEqual([status, stdout], [0, '49\n']);
  t.regex(stderr, /warning: .*packet 2/);
});

test('is quiet when its reader goes away', async (t) => {
  const { child, result } = startCommand(['dump', captureOf(t, Array(50000).fill(FRAME_SHAPES.udp))]);
  const complaints = [];
  result.catch(() => {});
  child.stderr.on('data', (chunk) => complaints.push(String(chunk)));
  child.stdout.destroy();
  const [status] = await once(child, 'close');
  t.deepEqual([status, complaints], [0, []]);
});
