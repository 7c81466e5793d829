import { join } from 'node:path';
import test from 'ava';
import { buildFrame, readCapture, writeCapture } from 'odp-emu';
import { runCommand } from '../support/command.js';
import { scratchFolder } from '../support/files.js';

const records = (checksum) =>
  Array.from({ length: 70 }, (_, id) => ({
    bytes: buildFrame().ipv4({ id, checksum }).tcp({ checksum }).toBytes(),
    time: 1_700_000_000_000_000_000n + BigInt(id),
  }));

async function forward(t, flags) {
  const cwd = scratchFolder(t);
  writeCapture(join(cwd, 'in.pcap'), records(1));
  const result = await runCommand(['run', '--in', 'in.pcap', '--out', 'out.pcap', '--json', ...flags.split(' ')], {
    cwd,
  });
  const output = () => [...readCapture(join(cwd, 'out.pcap'))].map(({ bytes, time }) => ({ bytes, time }));
  return { ...result, output };
}

for (const [flags, checksum, counters] of [
  ['-k 1 -T -X 3 -C 0,8', undefined, { completionsRequested: 8, completions: 8 }],
  ['-m 2 -u 1 -x 64 -z 100000000000 -C 1,10,15', 1, { completionsRequested: 7, completions: 7 }],
  ['-m 3 -o 1 -u 2 -x 8 -w 2 -z 0', 1],
  ['-m 1 -u 2', 1],
]) {
  test.serial(`run ${flags} forwards every packet with its time`, async (t) => {
    const { status, stdout, output } = await forward(t, flags);
    t.is(status, 0);
    t.like(JSON.parse(stdout), {
      received: 70,
      sent: 70,
      held: 0,
      leaked: 0,
      warnings: { length: 0 },
      ...(counters && { counters }),
    });
    t.deepEqual(output(), records(checksum));
  });
}

for (const [flags, message] of [
  ['-u 2', /-u needs scheduled input/],
  ['-x 8', /need vectors/],
  ['-C 1,4', /-C must be 0,N for events or 1,N,MAX_ID/],
]) {
  test.serial(`run ${flags} is bad usage`, async (t) => {
    const { status, stderr } = await forward(t, flags);
    t.is(status, 2);
    t.regex(stderr, message);
  });
}
