// Users' stages that go wrong, or do the unusual, on the command line.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { readCapture, writeCapture } from 'odp-emu';
import { runCommand, startCommand } from '../support/command.js';
import { scratchFolder } from '../support/files.js';
import { numberedFrames } from '../support/instance.js';

const frames = numberedFrames(10);
const RUN = ['run', '--in', 'in.pcap', '--out', 'out.pcap'];

async function withStage(t, source, args) {
  const cwd = scratchFolder(t);
  writeCapture(join(cwd, 'in.pcap'), frames);
  writeFileSync(join(cwd, 'stage.mjs'), source);
  const result = await runCommand([...args, '--stage', 'stage.mjs'], { cwd });
  return { ...result, cwd, output: () => [...readCapture(join(cwd, 'out.pcap'))].map(({ bytes }) => bytes) };
}

test('a rejected promise ends the run with its stack, and what went before is written', async (t) => {
  const fail = "Promise.reject(new Error('planted'))";
  const source = `export default () => ({ process() { ${fail}; ${fail}; }, poll: () => true });`;
  const { status, stderr, output } = await withStage(t, source, RUN);
  t.is(status, 2);
  t.regex(stderr, /^odp-emu: Error: planted\n.*stage\.mjs:1/);
  t.deepEqual(output(), frames);
});

for (const [source, line] of [
  ['export default (', /^odp-emu: cannot load stage stage\.mjs: Unexpected end of input\n$/],
  ["import 'nonesuch';", /^odp-emu: cannot load stage stage\.mjs: Cannot find package 'nonesuch'.*\n$/],
  ['export default () => ({ async process() {} });', /^odp-emu: process of .* stage\.mjs .* cannot be async.*\n$/],
  ["throw new Error('planted');", /^odp-emu: Error: planted\n.*stage\.mjs:1/],
]) {
  test(`the file is named when a stage is: ${source}`, async (t) => {
    const { status, stderr } = await withStage(t, source, RUN);
    t.is(status, 2);
    t.regex(stderr, line);
  });
}

const heartbeat = (timer) => `export default (odp) => ({
  process() {},
  start: (context) => context.${timer}(1e6, () => {
    context.emit(odp.packet.from(context.ports[0].info().pool, new Uint8Array(60).fill(2)), 0);
  }),
});`;

for (const app of ['switch', 'ping']) {
  test(`${app} sends what a stage made where the stage said`, async (t) => {
    const args = [app, '-i', 'null:0,null:1', '-t', '0.01', '--clock', 'virtual', '--json'];
    const { ports } = JSON.parse((await withStage(t, heartbeat('after'), args)).stdout);
    t.like(ports, [{ sent: 1 }, { sent: 0 }]);
  });
}

test('a virtual gen run ends at a fixed virtual time', async (t) => {
  const args = ['gen', '-i', 'null:0', '-n', '5', '--clock', 'virtual', '--json'];
  // The last frame leaves at 0.5 ms, and the end is seen 10 ms later.
  t.like(JSON.parse((await withStage(t, heartbeat('every'), args)).stdout), { generated: 5, sent: 15 });
});

test('gen ends although a stage keeps its frames until it is flushed', async (t) => {
  const source = `const held = [];
  export default () => ({
    process(burst, count, context) {
      for (let i = 0; i < count; i++) held.push(burst.get(i)), context.hold(burst.get(i));
    },
    flush: (context) => held.splice(0).forEach((packet) => context.release(packet)),
  });`;
  const { output } = await withStage(t, source, ['gen', '--out', 'out.pcap', '-n', '5', '--clock', 'virtual']);
  t.is(output().length, 5);
});

test('a heartbeat does not keep worker threads from draining', async (t) => {
  const source = heartbeat('every').replace('1e6', '1e5');
  const { status, stdout } = await withStage(t, source, [...RUN, '-c', '3', '--json']);
  t.like({ status, ...JSON.parse(stdout) }, { status: 0, end: 'input', received: 10, held: 0 });
});

test('an output is not written over a stage', async (t) => {
  const { status, stderr, cwd } = await withStage(t, heartbeat('after'), [
    'run',
    '--in',
    'in.pcap',
    '--out',
    'stage.mjs',
  ]);
  t.deepEqual([status, readFileSync(join(cwd, 'stage.mjs'), 'utf8')], [2, heartbeat('after')]);
  t.regex(stderr, /would overwrite the input/);
});

test('a run goes on when nobody reads standard error', async (t) => {
  const { child, result } = startCommand(['l2fwd', '-i', 'loop0', '-t', '0.05', '--json']);
  result.catch(() => {});
  child.stderr.destroy();
  t.is(await new Promise((resolve) => child.on('exit', resolve)), 0);
});
