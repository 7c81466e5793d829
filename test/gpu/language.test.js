import test from 'ava';
import { Random } from '../../dist/base/random.js';
import { Rig, runOn, wordsOf } from '../support/emulated-gpu.js';

const EDGES = [0, 1, 2, 31, 32, 33, 0xffff, 0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff];
const PAIRS = EDGES.flatMap((a) => EDGES.map((b) => [a, b]));

/** In whole numbers, before they are cut to 32 bits. */
const MEANINGS = {
  'a + b': (a, b) => a + b,
  'a - b': (a, b) => a - b,
  'a * b': (a, b) => a * b,
  'a / b': (a, b) => (b ? a / b : 0n),
  'a % b': (a, b) => (b ? a % b : 0n),
  'a << b': (a, b) => a << (b % 32n),
  'a >> b': (a, b) => a >> (b % 32n),
  'a >>> b': (a, b) => a >> (b % 32n),
  '(a & b) ^ (a | ~b)': (a, b) => (a & b) ^ (a | ~b),
  '-a': (a) => -a,
  '!a': (a) => !a,
  'a < (b | 0)': (a, b) => a < b,
  '(a | 0) <= b': (a, b) => a <= b,
  '(a | 0) > b': (a, b) => a > b,
  'a >= (b | 0)': (a, b) => a >= b,
  'a === b': (a, b) => a === b,
  'a != b': (a, b) => a !== b,
  'a && b': (a, b) => a && b,
  'a || b': (a, b) => a || b,
  'a ? b : 7': (a, b) => (a ? b : 7n),
  'Math.min(a, b)': (a, b) => (a < b ? a : b),
  'Math.max(a, b)': (a, b) => (a > b ? a : b),
  'Math.imul(a, b)': (a, b) => a * b,
  'Math.clz32(a)': (a) => (a ? 32 - a.toString(2).length : 32),
};

for (const [expression, meaning] of Object.entries(MEANINGS)) {
  test(`${expression} has one meaning, at run time and folded`, (t) => {
    const expected = PAIRS.map(([a, b]) => Number(BigInt.asUintN(32, BigInt(meaning(BigInt(a), BigInt(b))))));
    const helper = `const f = (a, b) => ${expression};`;
    const running = `${helper} export default function (d) {
      const at = 8 * thread.index;
      d.store32le(at, f(d.load32le(at), d.load32le(at + 4)));
    }`;
    const results = runOn(PAIRS.flat(), running, { threads: PAIRS.length });
    t.deepEqual(
      results.filter((_, i) => i % 2 === 0),
      expected,
    );
    const stores = PAIRS.map(([a, b], i) => `d.store32le(${4 * i}, f(${a}, ${b}));`);
    t.deepEqual(runOn(PAIRS.length, `${helper} export default function (d) { ${stores.join('')} }`), expected);
  });
}

/** These stay within small numbers, so JavaScript itself gives the right answers. */
const CONTROL_FLOW = [
  function collatz(n) {
    let steps = 0;
    while (n > 1) {
      n = n % 2 === 0 ? n / 2 : 3 * n + 1;
      steps++;
    }
    return steps;
  },
  function labelled(n) {
    let total = 0;
    rows: for (let i = 0, j = 9; i < n; i++, j += 2) {
      for (let k = 0; ; k++) {
        if (k > i) continue rows;
        if (k === 3) break;
        if (total > 400) break rows;
        total += j;
      }
      total ^= 1;
    }
    return total;
  },
  function fallThrough(n) {
    let total = 0;
    do {
      switch (n % 7) {
        case 0:
        case 1:
          total += 1; // falls through
        default:
          total += 10; // falls through
        case 4:
          total += 100;
          break;
        case 5:
          continue;
        case 6:
          return total;
      }
      total += 1000;
    } while (total < 3000 && n % 7 !== 5);
    return total;
  },
  function scopes(n) {
    let kept = n;
    const before = kept;
    kept += 5;
    done: {
      const kept = 2;
      if (n < kept) break done;
      n *= kept;
    }
    switch (n) {
      case 8:
        n = 1;
    }
    return before * 10000 + kept * 100 + n;
  },
];

for (const reference of CONTROL_FLOW) {
  test(`control flow agrees with JavaScript: ${reference.name}`, (t) => {
    const kernel = `${reference} export default (d) => d.store32le(4 * thread.index, ${reference.name}(thread.index));`;
    t.deepEqual(
      runOn(30, kernel, { threads: 30 }),
      Array.from({ length: 30 }, (_, n) => reference(n)),
    );
  });
}

test('calls run left to right, and && and ?: skip the side not taken', (t) => {
  const kernel = `const next = (d) => d.atomicAdd(0, 1);
    export default function (d, zero) {
      d.store32le(4, next(d) * 10 + next(d));
      d.store32le(8, (zero && d.load8(99)) + (zero ? next(d) : 5));
    }`;
  t.deepEqual(runOn([3, 0, 0], kernel, { args: [0] }), [5, 34, 5]);
});

test('a view keeps its place when the variable that made it changes', (t) => {
  const kernel = `function tail(d, at) { return d.view(at); }
    export default function (d) { let at = 4; const part = tail(d, at); at = 0; part.store32le(at, part.length); }`;
  t.deepEqual(runOn(3, kernel), [0, 8, 0]);
});

test('loads and stores of each width and byte order work at any alignment', (t) => {
  const kernel = `export default function (d) {
    d.store32le(8, d.load32be(1)); d.store32le(12, d.load16be(3) + (d.load16le(5) << 16));
    d.store32be(17, d.load32le(3)); d.store16le(21, 0x12345); d.store16be(23, 0xabcd); d.store8(25, d.load8(7) + 0x100);
  }`;
  const bytes = Buffer.from(Uint32Array.from(runOn([0x84838281, 0x88878685, 0, 0, 0, 0, 0], kernel)).buffer);
  t.is(bytes.toString('hex', 8), '85848382' + '85848687' + '00' + '87868584' + '4523' + 'abcd' + '88' + '0000');
});

test('chunks cover exactly the bytes of a view, at every skew and length', (t) => {
  const rig = new Rig();
  const pattern = new Random(1).fill(new Uint8Array(64));
  const [from, to] = [rig.host(new Uint32Array(pattern.buffer)), rig.host(16)];
  const kernel = rig.load(`export default function (from, to, start, length, whole) {
    const source = from.view(start, length), target = whole ? 0 : start;
    for (let i = 0; i < source.chunks; i++) {
      const [a, b, c, d] = source.loadChunk(i);
      if (whole) to.storeChunk(i + (start - source.skew) / 16, a, b, c, d);
      else to.view(target, length).storeChunk(i, ~a, ~b, ~c, ~d);
    }
  }`);
  for (let start = 0; start < 20; start++) {
    for (let length = 0; length < 36; length++) {
      const inside = (i) => i >= start && i < start + length;
      for (const whole of [0, 1]) {
        to.bytes.fill(0);
        rig.stream.launch(kernel, { blocks: 1, threads: 1 }, [from, to, start, length, whole]);
        rig.stream.synchronize();
        t.is(
          Buffer.compare(
            to.bytes,
            pattern.map((byte, i) => (inside(i) ? (whole ? byte : ~byte) : 0)),
          ),
          0,
        );
      }
    }
  }
});

test('tables, enums, constants and type annotations', (t) => {
  const kernel = `import type { Bytes } from 'odp-emu/kernel';
    const enum Kind { First = 4, Second, Both = First | 2 }
    type Word = number;
    const twice = (n: Word): Word => 2 * n;
    const SMALL = new Uint16Array([1, 0xffff]), WIDE = [Kind.Second, twice(Kind.Both), -1] as const;
    export default function named(d: Bytes): void {
      const i = thread.index;
      d.store32le(4 * i, i < WIDE.length ? WIDE[i]! : (SMALL[i - 3] as Word));
    }`;
  t.deepEqual(runOn(5, kernel, { threads: 5 }), [5, 12, 0xffffffff, 1, 0xffff]);
});

test('verdicts are distinct, and no port index wraps round to another', (t) => {
  const kernel = 'export default (d) => d.storeChunk(0, PASS, DROP, port(0), port(0xffffffff));';
  const verdicts = runOn(4, kernel);
  t.deepEqual(verdicts.slice(0, 3), [0, 1, 2]);
  t.true(verdicts[3] > 2);
});

test('coordinates', (t) => {
  const kernel = `export default (d) =>
    d.storeChunk(thread.globalIndex, thread.index, block.index, block.size * 10 + block.count, thread.count);`;
  t.deepEqual(runOn(24, kernel, { blocks: 2, threads: 3 }).slice(16), [1, 1, 32, 6, 2, 1, 32, 6]);
});

test('atomics give the old value', (t) => {
  const kernel = `export default function (d) {
    d.storeChunk(1, d.atomicAdd(0, 3), d.atomicAnd(0, 12), d.atomicOr(0, 3), d.atomicXor(0, 1));
    d.storeChunk(2, d.atomicMax(0, 0x80000000), d.atomicMin(0, 7), d.atomicExchange(0, 9), d.atomicCompareExchange(0, 1, 2));
    d.atomicStore(4, d.atomicCompareExchange(0, 9, 4) + d.atomicLoad(0));
  }`;
  t.deepEqual(runOn([10, ...Array(11).fill(0)], kernel), [4, 13, 0, 0, 10, 13, 12, 15, 14, 0x80000000, 7, 9]);
});

test('each block has its own shared memory, and a barrier joins its threads', (t) => {
  const kernel = `const tile = shared(32);
    export default function (d) {
      tile.store32le(4 * thread.index, d.load32le(4 * thread.globalIndex));
      for (let half = block.size / 2; half > 0; half /= 2) {
        block.barrier();
        const at = 4 * thread.index;
        if (thread.index < half) tile.store32le(at, tile.load32le(at) + tile.load32le(at + 4 * half));
      }
      block.barrier();
      d.store32le(4 * thread.globalIndex, tile.load32le(0));
    }`;
  const numbers = Array.from({ length: 16 }, (_, i) => i);
  t.deepEqual(
    runOn(numbers, kernel, { blocks: 2, threads: 8 }),
    numbers.map((i) => (i < 8 ? 28 : 92)),
  );
});

test('groups reduce and shuffle apart from each other', (t) => {
  const kernel = `export const GROUP_SIZE = 4;
    export default function (d) {
      const n = thread.index < 4 ? 4 + group.lane : -1 - group.lane;
      d.storeChunk(2 * thread.index, group.sum(n), group.min(n), group.max(n), group.and(n));
      if (thread.index < 4) d.storeChunk(2 * thread.index + 1, group.or(n), group.xor(n), group.shuffle(n, group.lane + 5), group.size);
    }`;
  const words = runOn(64, kernel, { threads: 8 });
  t.deepEqual(words.slice(24, 36), [22, 4, 7, 4, 7, 0, 4, 4, -10 >>> 0, -4 >>> 0, -1 >>> 0, -4 >>> 0]);
});

test('a kernel written for groups gives the same with any group size', (t) => {
  const text = `export const GROUP_SIZE = 32;
    export default function (d) {
      let sum = 0;
      for (let at = 4 * group.lane; at < d.length; at += 4 * group.size) sum += d.load32le(at);
      const total = group.sum(sum);
      group.barrier();
      if (group.lane === 0) d.store32le(0, total);
    }`;
  for (const groupSize of [1, 4, 32]) {
    const rig = new Rig();
    const data = rig.host(Array.from({ length: 100 }, (_, i) => i + 1));
    rig.stream.launch(rig.load(text, { groupSize }), { blocks: 1, threads: groupSize }, [data]);
    rig.stream.synchronize();
    t.is(wordsOf(data)[0], 5050);
  }
});
