import { spawnSync } from 'node:child_process';
import test from 'ava';
import fc from 'fast-check';
import { createOdp } from 'odp-emu';
import { Counters } from '../../dist/base/counters.js';
import { SharedMemory } from '../../dist/base/memory.js';
import { RangeAllocator } from '../../dist/base/range-allocator.js';
import { Thread } from '../../dist/base/thread.js';

const MIB = 1 << 20;

test('ranges never overlap, and all space is whole again once they are given back', (t) => {
  const steps = fc.array(
    fc.oneof(fc.record({ take: fc.integer({ min: 1, max: 90 }) }), fc.record({ give: fc.nat() })),
    {
      minLength: 60,
    },
  );
  const property = fc.property(steps, (actions) => {
    const allocator = new RangeAllocator(new Int32Array(new SharedArrayBuffer(1024)), 10, 1010);
    const live = [];
    for (const { take, give } of actions) {
      if (take) {
        const { start } = allocator.take(take);
        if (start < 0) continue;
        t.true(start >= 10 && start + take <= 1010);
        t.false(live.some(([from, size]) => start < from + size && from < start + take));
        live.push([start, take]);
      } else if (live.length > 0) {
        allocator.give(...live.splice(give % live.length, 1)[0]);
      }
    }
    for (const range of live) allocator.give(...range);
    t.is(allocator.take(1000).start, 10);
  });
  fc.assert(property, { seed: 1 });
});

test('memory that is used again is zeroed', (t) => {
  const memory = SharedMemory.create(MIB);
  const first = memory.alloc(1000, 'a test');
  memory.bytes.fill(7, first, first + 1000);
  memory.free(first, 1000);
  t.is(memory.alloc(5000, 'a test'), first);
  t.deepEqual(memory.bytes.slice(first, first + 5000), new Uint8Array(5000));
});

test('running out of memory names the option, and the instance goes on', (t) => {
  const odp = createOdp({ memory: 4 * MIB });
  t.throws(() => odp.pool.create('large', { num: 10_000 }), { code: 'EXHAUSTED', message: /raise the memory option/ });
  t.is(odp.pool.create('small', { num: 100 }).stats().inUse, 0);
});

test('counters add up over threads and stay exact past 2^32', (t) => {
  const memory = SharedMemory.create(MIB);
  const address = Counters.allocate(memory);
  const [first, second] = [0, 1].map(() => new Counters(new Thread(memory), address));
  first.add(3, 2 ** 40);
  second.add(3, 1);
  t.is(first.read(3), 2 ** 40 + 1);
  second.reset();
  first.add(3, 5);
  t.is(second.read(3), 5);
});

test('instances share nothing', (t) => {
  const [first, second] = [createOdp(), createOdp()];
  const pool = first.pool.create('packets', { num: 8 });
  first.pktio.open('loop0', pool);
  t.is(second.pktio.lookup('loop0'), undefined);
  t.is(second.pool.lookup('packets'), undefined);
  t.throws(() => second.packet.alloc(pool, 60), { message: /another instance/ });
  t.throws(() => second.packet.freeBurst(first.packet.burst(1), 1), { message: /another instance/ });
});

const onLinux = process.platform === 'linux' ? test : test.skip;

onLinux('under an address space limit, the error names a flag that works', (t) => {
  const script = "import('odp-emu').then(({ createOdp }) => createOdp({ memory: 1 << 26 }).close())";
  const run = (...flags) =>
    spawnSync('sh', ['-c', 'ulimit -v 4000000; exec "$@"', '-', process.execPath, ...flags, '-e', script]);
  const plain = run();
  // Newer versions of Node notice the limit by themselves.
  if (plain.status !== 0) t.regex(plain.stderr.toString(), /--disable-wasm-trap-handler/);
  t.is(run('--disable-wasm-trap-handler').status, 0);
});
