// Names and comments are the capture's own text, and must not drive a terminal by any path.
import test from 'ava';
import { pcapngBlocks, sampleFrame } from '../support/capture-bytes.js';
import { scratchFile } from '../support/captures.js';
import { runCommand } from '../support/command.js';

const HOSTILE = 'a\x1b[2J\x9b\x7f\u202e\u2028\r\n\tz';
const ESCAPED = String.raw`a\u001b[2J\u009b\u007f\u202e\u2028\u000d\u000a\u0009z`;
const RADIOTAP = 127;
const { section, iface, enhanced } = pcapngBlocks();

function hostileCapture(t, { linkType = 1, tail = '', name = 'in.pcapng' } = {}) {
  const packet = enhanced(sampleFrame(60), { options: [[1, HOSTILE]] });
  return scratchFile(t, [section(), iface({ linkType, options: [[2, HOSTILE]] }), packet, Buffer.from(tail)], name);
}

const cutOff = (t) => hostileCapture(t, { tail: '\x06\0\0\0\x40', name: HOSTILE });

for (const [title, argumentsFor] of Object.entries({
  'a comment in a summary': (t) => ['dump', hostileCapture(t)],
  'a comment as a field': (t) => ['dump', hostileCapture(t), '--fields', 'frame.comment'],
  "an unreadable interface's name": (t) => ['run', '--in', hostileCapture(t, { linkType: RADIOTAP })],
  'the list of interfaces': (t) => ['run', '--in', hostileCapture(t), '--iface', 'eth9'],
  "a file's name in a warning": (t) => ['run', '--in', cutOff(t)],
  "a file's name in a diff": (t) => ['diff', cutOff(t), hostileCapture(t)],
  "a golden file's name": (t) => ['run', '--in', hostileCapture(t), '--expect', hostileCapture(t, { name: HOSTILE })],
  "a port's name": (t) => ['run', '--if', `pcap:in=${hostileCapture(t)}:iface=${HOSTILE}`, '--trace', 'all'],
})) {
  test(`${title} reaches the terminal escaped`, async (t) => {
    const { stdout, stderr } = await runCommand(argumentsFor(t));
    t.true((stdout + stderr).includes(ESCAPED), stdout + stderr);
    t.notRegex(stdout + stderr, /[^ -~\n]/);
  });
}

for (const [title, argumentsFor] of Object.entries({
  run: (t) => ['run', '--if', `pcap:in=${cutOff(t)}`, '--expect', cutOff(t)],
  diff: (t) => ['diff', cutOff(t), hostileCapture(t)],
})) {
  test(`the JSON of ${title} has such text escaped`, async (t) => {
    const { stdout } = await runCommand([...argumentsFor(t), '--json']);
    t.regex(stdout, /^[ -~]+\n$/);
    t.true(JSON.parse(stdout).warnings[0].includes(ESCAPED));
  });
}
