import test from 'ava';
import { Rig, runOn, wordsOf } from '../support/emulated-gpu.js';
import { body, kernel, planted } from '../support/planted-bugs.js';

for (const checks of [true, false]) {
  const mode = checks ? 'with checks' : 'without checks';
  test(
    `a read past a packet names kernel, line, thread, buffer, offset and packet, ${mode}`,
    planted,
    body(
      (bug) => `
      const packet = d.packet(32 * thread.globalIndex, 20, 100 + thread.globalIndex);
      packet.view(4).load16be(thread.globalIndex === 6 ? ${bug ? 15 : 14} : 0);`,
      { blocks: 2, threads: 4 },
    ),
    {
      kind: 'out-of-bounds',
      kernel: 'k',
      file: 'k.ts',
      line: 3,
      block: 1,
      thread: 2,
      buffer: 'data',
      offset: 19,
      packet: 106,
      message:
        'out-of-bounds: the read of 2 bytes leaves a view of 16 bytes (kernel k, at k.ts:3, block 1, thread 2, buffer data, offset 19, packet 106)',
    },
    { checks },
  );

  const OVERRUNS = {
    'a store past the end': ['d.store32le(253, 0)', 'd.store32le(252, 0)', 253],
    'a store before the start': ['d.store8(-1, 0)', 'd.store8(0, 0)', -1],
    'an offset that would wrap': ['d.view(8).load32le(0x7ffffffe)', 'd.view(8).load32le(0)', 0x80000006],
    'a view that is too long': ['d.view(200, 57)', 'd.view(200, 56)', 200],
    'a view whose length would wrap': ['d.view(8, -4)', 'd.view(8, 4)', 8],
    'a view that starts past the end': ['d.view(257)', 'd.view(256)', 257],
    'a chunk past a view': ['d.view(1, 15).loadChunk(1)', 'd.view(1, 16).loadChunk(1)', 16],
    'a chunk index that would wrap': ['d.storeChunk(1 << 28, 0, 0, 0, 0)', 'd.storeChunk(15, 0, 0, 0, 0)', 0],
    'an atomic past the end': ['d.atomicAdd(256, 1)', 'd.atomicAdd(252, 1)', 256],
    'an index past a table': ['d.store8(0, [1, 2][2])', 'd.store8(0, [1, 2][1])', 8],
    'a table index that would wrap': ['d.store8(0, [1, 2][1 << 30])', 'd.store8(0, [1, 2][0])', -4],
    'a store past shared memory': [
      'd.store8(0, 0); shared(8).store8(8, 0)',
      'd.store8(0, 0); shared(8).store8(7, 0)',
      8,
    ],
  };
  for (const [name, [wrong, right, offset]] of Object.entries(OVERRUNS)) {
    test(
      `${name}, ${mode}`,
      planted,
      body((bug) => (bug ? wrong : right)),
      { kind: 'out-of-bounds', offset },
      { checks },
    );
  }

  test(
    `a misaligned atomic, ${mode}`,
    planted,
    body((bug) => `d.view(2).atomicAdd(${bug ? 4 : 2}, 1)`),
    { kind: 'misaligned', offset: 6 },
    { checks },
  );

  test(
    `a barrier that a thread ends before, ${mode}`,
    planted,
    body((bug) => `d.load8(0); if (thread.index >= ${bug ? 5 : 8}) return;\nblock.barrier();`, { threads: 8 }),
    { kind: 'barrier-divergence', line: 2, thread: 0, message: /thread 5 has ended/ },
    { checks },
  );

  test(
    `an endless loop, ${mode}`,
    planted,
    body((bug) => `const p = d.packet(0, 60, 9);\nfor (let i = 0; i !== p.length + ${bug ? 1 : 2}; i += 2);`),
    { kind: 'step-budget', line: 2, packet: 9 },
    { checks },
  );
}

test('a faulting store changes nothing', (t) => {
  const rig = new Rig();
  const pool = new Uint8Array(32);
  const args = [rig.device.pin(pool)];
  t.throws(() => rig.run('export default (d) => d.packet(0, 6, 1).store32le(4, -1);', args), {
    message: /a packet of 6 bytes/,
  });
  t.deepEqual(pool, new Uint8Array(32));
});

test(
  'threads at different barriers',
  planted,
  body((bug) => `d.load8(0); if (${bug ? 'thread' : 'block'}.index & 1) block.barrier();\nelse block.barrier();`, {
    blocks: 2,
    threads: 2,
  }),
  { kind: 'barrier-divergence', line: 2, message: /thread 1 waits at k\.ts:1/ },
);

test(
  'a group call that one lane skips',
  planted,
  kernel(
    (bug) => `export const GROUP_SIZE = 4;
    export default function (d) { if (thread.index < ${bug ? 7 : 4}) group.sum(d.length); block.barrier(); }`,
    { threads: 8 },
  ),
  { kind: 'barrier-divergence', thread: 4, message: /thread 7 waits at .* group call/ },
);

test('the step budget is exact, and counts for each thread', (t) => {
  const loop = 'export default function (d, n) { let i = 0; do i++; while (i < n); d.atomicAdd(0, i); }';
  t.deepEqual(runOn(1, loop, { args: [100], threads: 3, stepBudget: 100 }), [300]);
  t.throws(() => runOn(1, loop, { args: [101], stepBudget: 100 }), { message: /^step-budget/ });
});

for (const wait of [
  'block.barrier()',
  'd.waitWhile(0, 0, 0)',
  'd.waitWhile(0, 1, 9)',
  'd.atomicStore(4, d.waitWhile(4, d.atomicLoad(4) + 1, 9) + 1)',
]) {
  test(`an endless loop round ${wait} uses up the budget`, (t) => {
    const text = `export default function (d) { for (;;) { d.length; ${wait}; } }`;
    t.throws(() => runOn(2, text, { threads: 2, stepBudget: 10_000 }), { message: /^step-budget/ });
  });
}

test(
  'a read of device memory that was only partly written',
  planted,
  (rig, bug) => {
    const buffer = rig.device.alloc(16, { name: 'input' });
    rig.stream.copy(buffer, rig.host(4), bug ? 15 : 16);
    rig.run('export default (d) => d.load32le(4 * thread.index);', [buffer], { threads: 4 });
  },
  { kind: 'uninitialised', buffer: 'input', offset: 12, thread: 3 },
);

test(
  'a read of shared memory that only an earlier block wrote',
  planted,
  kernel(
    (bug) => `const tile = shared(4);
    export default function (d) { if (block.index < ${bug ? 1 : 2}) tile.store8(0, d.length); tile.load8(0); }`,
    { blocks: 2 },
  ),
  { kind: 'uninitialised', buffer: 'tile', block: 1 },
);

test(
  'unwritten bytes are followed through a copy, and reported when they reach the host',
  planted,
  (rig, bug) => {
    const [first, second] = ['first', 'second'].map((name) => rig.device.alloc(8, { name }));
    rig.launch('export default (d) => d.store8(thread.index, 1);', [first], { threads: bug ? 7 : 8 });
    rig.stream.copy(second, first);
    rig.stream.copy(rig.host(2), second);
    rig.stream.synchronize();
  },
  { kind: 'uninitialised', buffer: 'second', offset: 7 },
);

test('without checks, new device memory is still not zero', (t) => {
  const rig = new Rig({ checks: false });
  const host = rig.host(1);
  rig.stream.copy(host, rig.device.alloc(4));
  rig.stream.synchronize();
  t.not(wordsOf(host)[0], 0);
});

const USES = {
  launch: (rig, buffer) => rig.run('export default (d) => d.load8(0);', [buffer]),
  copy: (rig, buffer) => rig.stream.copy(rig.device.alloc(4), buffer),
  bytes: (rig, buffer) => buffer.bytes,
  word: (rig, buffer) => buffer.loadWord(0),
};
for (const [name, use] of Object.entries(USES)) {
  const scenario = (rig, bug) => {
    const buffer = rig.host(1, 'gone');
    if (bug) buffer.free();
    use(rig, buffer);
  };
  test(`use after free: ${name}`, planted, scenario, { kind: 'use-after-free', buffer: 'gone' });
}

test(
  'a double free',
  planted,
  (rig, bug) => {
    const buffer = rig.device.alloc(4, { name: 'twice' });
    for (let i = bug ? 2 : 1; i > 0; i--) buffer.free();
  },
  { kind: 'double-free', buffer: 'twice' },
);

test('closing reports the buffers that were never freed', (t) => {
  const [leaky, tidy] = [new Rig(), new Rig()];
  leaky.device.alloc(100, { name: 'table' });
  t.throws(() => leaky.device.close(), { code: 'LEAK', message: /table \(100 bytes\)/ });
  t.throws(() => leaky.device.alloc(1), { code: 'BAD_STATE' });
  tidy.device.alloc(100).free();
  t.notThrows(() => tidy.device.close());
});

const TOUCHES = {
  'reading a result': ({ host }) => host.bytes,
  'freeing it': ({ host }) => host.free(),
  'writing through a kept array': ({ kept, rig }) => {
    kept[5] = 1;
    rig.stream.synchronize();
  },
};
for (const [name, touch] of Object.entries(TOUCHES)) {
  const scenario = (rig, bug) => {
    const host = rig.host(4, 'staging');
    const kept = host.bytes;
    rig.stream.copy(rig.device.alloc(16), host);
    if (!bug) rig.stream.synchronize();
    touch({ rig, host, kept });
  };
  test(`host access to a buffer in flight: ${name}`, planted, scenario, { kind: 'in-flight', buffer: 'staging' });
}

test(
  'a buffer is in flight until the host has seen the end, however long it waited for something else',
  planted,
  (rig, bug) => {
    const [result, other] = [rig.host(1, 'result'), rig.device.createStream()];
    rig.launch('export default (d) => d.store8(0, 1);', [result]);
    if (!bug) other.waitFor(rig.stream.record());
    other.copy(rig.device.alloc(1 << 20), rig.host(1 << 18));
    other.synchronize();
    return result.bytes;
  },
  { kind: 'in-flight', buffer: 'result' },
);

test('a fault stays, and leaves freeing and closing', (t) => {
  const rig = new Rig();
  const [buffer, later] = [rig.host(1), rig.host(1)];
  rig.launch('export default (d) => d.load8(4);', [buffer]);
  rig.launch('export default (d) => d.store8(0, 1);', [later]);
  const event = rig.stream.record();
  const fault = t.throws(() => event.done());
  for (const call of [() => rig.device.poll(), () => rig.device.alloc(1), () => rig.stream.synchronize()])
    t.throws(call, { is: fault });
  t.is(rig.device.takeError(), fault);
  t.deepEqual(wordsOf(later), [0]);
  buffer.free();
  t.notThrows(() => rig.device.close());
});
