import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { formatMac, readCapture, writeCapture } from 'odp-emu';
import { runCommand, startCommand } from '../support/command.js';
import { scratchFolder } from '../support/files.js';
import { numberedFrames } from '../support/instance.js';

const frames = numberedFrames(100);
const PORTS = ['-i', 'pcap:in=in.pcap,pcap:out=out.pcap'];

/** Runs the command in a folder that has in.pcap and the given files. */
async function inFolder(t, args, files = {}) {
  const cwd = scratchFolder(t);
  writeCapture(join(cwd, 'in.pcap'), frames);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const result = await runCommand(args, { cwd });
  return { ...result, cwd, output: (name = 'out.pcap') => [...readCapture(join(cwd, name))].map(({ bytes }) => bytes) };
}

const addresses = (frame) => `${formatMac(frame, 6)} > ${formatMac(frame, 0)}`;

for (const mode of ['0', '1', '2', '3', '4']) {
  test(`-m ${mode} rewrites the addresses and nothing else`, async (t) => {
    const { status, output } = await inFolder(t, ['l2fwd', ...PORTS, '-m', mode, '-o', String(mode % 2), '--checks']);
    t.is(status, 0);
    t.deepEqual(new Set(output().map(addresses)), new Set(['02:00:00:00:00:02 > 02:00:00:00:00:01']));
    t.deepEqual(
      output().map((frame) => frame.subarray(12)),
      frames.map((frame) => frame.subarray(12)),
    );
  });
}

test('-r, -s, -d and -O choose the addresses and the output', async (t) => {
  const chosen = await inFolder(t, ['l2fwd', ...PORTS, '-s', '0', '-r', 'aa:aa:aa:aa:aa:aa,BB-BB-BB-BB-BB-BB']);
  t.is(addresses(chosen.output()[0]), `${formatMac(frames[0], 6)} > bb:bb:bb:bb:bb:bb`);
  const ports = ['--if', 'pcap:in=in.pcap', '--if', 'null:0', '-i', 'pcap:out=out.pcap'];
  const mapped = await inFolder(t, ['l2fwd', ...ports, '-O', 'pcap:out=out.pcap,null:0,null:0', '-d', '0', '-s', '0']);
  t.deepEqual(mapped.output(), frames);
});

test('run changes nothing, through a loop, small pools and copies', async (t) => {
  const flags = ['-y', '1', '-n', '200', '-L', '32', '-l', '64', '-p', '1', '-b', '7', '--json'];
  const { stdout, output } = await inFolder(t, ['run', '-i', 'pcap:in=in.pcap:out=out.pcap,loop0', ...flags]);
  t.like(JSON.parse(stdout), { received: 200, sent: 200, leaked: 0 });
  t.deepEqual(output(), frames);
});

test('loop ports alone circulate injected frames, and the accounts balance', async (t) => {
  const { status, stdout, stderr } = await runCommand(['l2fwd', '--if', 'loop0', '-t', '0.05', '--json']);
  const report = JSON.parse(stdout);
  t.is(status, 0);
  t.regex(stderr, /injecting 128 generated 60-byte frames/);
  t.like(report, { created: 128, sent: report.received + 128, held: 0, leaked: 0, warnings: [] });
  t.true(report.received > 0 && report.seconds > 0);
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  test(`${signal} ends an endless run with its table`, async (t) => {
    const { child, result } = startCommand(['l2fwd', '--if', 'loop0', '-t', '0', '-a', '0.1']);
    for (let seen = ''; !/max pps/.test(seen);) seen += (await once(child.stdout, 'data'))[0];
    child.kill(signal);
    const { status, stdout } = await result;
    t.is(status, 0);
    t.regex(stdout, /^\d+ pps, \d+ max pps, 0 dropped$/m);
    t.regex(stdout, /^loop0 +\d+ +\d+ +0$/m);
  });
}

const DROP_ODD = `
  import type { StageFactory } from 'odp-emu';
  const factory: StageFactory = (odp, reason) => ({
    process(burst, count, context) {
      console.log('noise');
      for (let i = 0; i < count; i++) if (odp.packet.readU16(burst.get(i), 18) % 2) context.drop(burst.get(i), reason!);
    },
  });
  export default factory;`;

test("a user's TypeScript stage gets its argument, and its drops are shown by reason", async (t) => {
  const args = ['run', ...PORTS, '--stage', './odd.ts=odd-id'];
  const { stdout, output } = await inFolder(t, args, { 'odd.ts': DROP_ODD });
  t.regex(stdout, /^stages +50 +odd-id 50$/m);
  t.deepEqual(
    output(),
    frames.filter((_, i) => i % 2 === 0),
  );
  t.deepEqual(JSON.parse((await inFolder(t, [...args, '--json'], { 'odd.ts': DROP_ODD })).stdout).dropped, {
    'odd-id': 50,
  });
});

test("an error in a user's stage has its stack, and what went before is written", async (t) => {
  const stage =
    "let calls = 0;\nexport default () => ({ process() { if (++calls === 2) throw new Error('planted'); } });";
  const { status, stderr, output } = await inFolder(t, ['run', ...PORTS, '--stage', 'bad.js', '-b', '32'], {
    'bad.js': stage,
  });
  t.is(status, 2);
  t.regex(stderr, /planted\n.*bad\.js:2/);
  t.deepEqual(output(), frames.slice(0, 32));
});

test('a leak fails the run, and --checks names the line', async (t) => {
  const stage = 'export default (odp) => ({\n process(burst) { odp.packet.copy(burst.get(0)); } });';
  const args = ['run', ...PORTS, '--stage', 'leak.mjs', '-b', '0', '--checks', '--json'];
  const { status, stdout } = await inFolder(t, args, { 'leak.mjs': stage });
  t.is(status, 1);
  t.is(JSON.parse(stdout).leaked, 4);
  t.regex(JSON.parse(stdout).warnings[0], /^4 packets were never freed.*leak\.mjs:2/);
});

test('info prints the port', async (t) => {
  t.regex((await runCommand(['info', '--if', 'loop1'])).stdout, /^pktio loop1\n[^]*mac +02:e9:34:80:73:02/);
});

const refuses = test.macro({
  async exec(t, args, cause) {
    const { status, stdout, stderr, cwd } = await inFolder(t, args, { 'out.pcap': 'precious', 'empty.js': '' });
    t.deepEqual({ status, stdout }, { status: 2, stdout: '' });
    t.regex(stderr, /^odp-emu: [^\n]*\n$/);
    t.regex(stderr, cause);
    t.is(readFileSync(join(cwd, 'out.pcap'), 'utf8'), 'precious');
  },
  title: (_, args) => `refuses ${args.join(' ')}`,
});
test(refuses, ['l2fwd'], /name a port/);
test(refuses, ['l2fwf'], /unknown command.*l2fwd/);
test(refuses, ['l2fwd', '-i', 'pcap:out=out.pcap,eth0'], /unknown port "eth0"/);
test(refuses, ['l2fwd', '-i', 'pcap:out=out.pcap:colour=red'], /unknown key "colour"/);
test(refuses, ['l2fwd', '-i', 'pcap:out=out.pcap,pcap:in=gone.pcap'], /gone\.pcap: no such file/);
test(refuses, ['l2fwd', '-i', 'loop,loop0'], /loop0 is already open/);
test(refuses, ['l2fwd', ...PORTS, '-m', '5'], /-m must be a whole number from 0 to 4, got "5"/);
test(refuses, ['l2fwd', ...PORTS, '-t', 'soon'], /-t must be a number/);
test(refuses, ['l2fwd', ...PORTS, '-r', '02:00,02:01'], /-r must be six hex bytes/);
test(refuses, ['l2fwd', ...PORTS, '-r', '02:00:00:00:00:01'], /one for each port/);
test(refuses, ['l2fwd', ...PORTS, '-O', 'loop5,loop6'], /-O must be one of the ports/);
test(refuses, ['run', ...PORTS, '--stage', 'nonesuch'], /unknown stage "nonesuch"/);
test(refuses, ['run', ...PORTS, '--stage', './gone.ts'], /gone\.ts: no such file/);
test(refuses, ['run', ...PORTS, '--stage', './empty.js'], /must default-export a function/);
