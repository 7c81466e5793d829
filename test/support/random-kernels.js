// Seeded random kernels that are free of races and faults, so that every device must give the same bytes.
import { Random } from '../../dist/base/random.js';

/** Each thread has this much of `output` to itself. */
export const SLICE_BYTES = 96;
export const INPUT_BYTES = 256;
export const THREADS = 64;
export const ATOMICS = ['Add', 'And', 'Or', 'Xor', 'Min', 'Max'];

const BINARY = '+ - * / % & | ^ << >> >>> === !== && ||'.split(' ');
const EDGE_VALUES = [0, 1, 2, 31, 32, 33, 0xff, 0x8000, 0x7fffffff, 0x80000000, 0xffffffff];
const WIDTHS = ['8', '16le', '16be', '32le', '32be'];
const REDUCTIONS = ['sum', 'min', 'max', 'and', 'or', 'xor'];
const VARIABLES = ['a', 'b', 'c', 'd'];

class Author {
  constructor(seed) {
    this.random = new Random(seed);
    this.names = 0;
    this.callsLeft = 0;
  }

  pick(choices) {
    return choices[this.random.below(choices.length)];
  }

  constant() {
    return this.random.below(2) ? this.pick(EDGE_VALUES) : this.random.u32();
  }

  expression(depth = 3) {
    if (depth === 0) return this.random.below(4) ? this.pick(VARIABLES) : this.constant();
    const next = () => this.expression(this.random.below(depth));
    const binary = () => `(${next()} ${this.pick(BINARY)} ${next()})`;
    // The compiler refuses a comparison that a constant settles.
    const varied = () => `(${this.pick(VARIABLES)} + ${next()})`;
    return this.pick([
      () => `(${varied()} ${this.pick(['<', '<=', '>', '>='])} ${varied()})`,
      binary,
      binary,
      binary,
      () => `(${this.pick(['~', '-', '!'])}${next()})`,
      () => `(${next()} ? ${next()} : ${next()})`,
      () => `Math.${this.pick(['min', 'max', 'imul'])}(${next()}, ${next()})`,
      () => `Math.clz32(${next()})`,
      () => `TABLE[${next()} % 7]`,
      () => `input.load${this.pick(WIDTHS)}(${next()} % ${INPUT_BYTES - 3})`,
      () => `mine.load${this.pick(WIDTHS)}(${next()} % 61)`,
      () => (this.callsLeft-- > 0 ? `helper(input, mine, ${next()}, ${next()}, c, d)` : next()),
    ])();
  }

  statements(depth, loops = []) {
    return Array.from({ length: 1 + this.random.below(3) }, () => this.statement(depth, loops)).join('\n');
  }

  statement(depth, loops) {
    const assign = () => `${this.pick(VARIABLES)} ${this.pick(['+=', '^=', '-='])} ${this.expression()};`;
    const jump = () => `if (${this.expression(1)} & 1) ${this.pick(['break', 'continue'])} ${this.pick(loops)};`;
    const body = () => this.statements(depth - 1, loops);
    const simple = [
      assign,
      assign,
      () => `mine.store${this.pick(WIDTHS)}(${this.expression(1)} % 61, ${this.expression()});`,
      () => this.chunk(),
    ];
    const nested = [
      () => `if (${this.expression(2)} & 1) {\n${body()}\n} else {\n${body()}\n}`,
      () =>
        `switch (${this.expression(1)} & 3) {\ncase 0: ${body()}\ncase 2: ${body()}\nbreak;\ndefault: ${assign()}\n}`,
      () => this.loop(depth, loops),
    ];
    return this.pick([...simple, ...(depth > 0 ? nested : []), ...(loops.length > 0 ? [jump] : [])])();
  }

  loop(depth, loops) {
    const name = `i${this.names++}`;
    const body = this.statements(depth - 1, [...loops, `${name}Loop`]);
    return `${name}Loop: for (let ${name} = ${this.expression(1)} % 5; ${name} > 0; ${name}--) {\n${body}\n}`;
  }

  /** A wide load or store on a view whose ends lie anywhere in their chunks. */
  chunk() {
    const view = `const part = mine.view(${this.expression(1)} % 24, 1 + ${this.expression(1)} % 40);`;
    const index = `${this.expression(1)} % part.chunks`;
    const load = `const [w, x, y, z] = part.loadChunk(${index}); a += w; b ^= x; c += y; d ^= z + part.skew;`;
    return `{ ${view} ${this.random.below(2) ? load : `part.storeChunk(${index}, a, b, c, d);`} }`;
  }

  /** What all threads must reach together. */
  meeting(withBarriers) {
    const atomic = this.random.below(ATOMICS.length);
    const exchange = `board.store32le(4 * thread.index, ${this.expression()}); block.barrier();
      a ^= board.load32le(4 * (b % block.size)); block.barrier();`;
    return this.pick([
      `totals.atomic${ATOMICS[atomic]}(${4 * atomic}, ${this.expression()});`,
      `b += group.${this.pick(REDUCTIONS)}(${this.expression()});`,
      `c += group.shuffle(${this.expression(1)}, ${this.expression(1)}) + group.lane;`,
      `d += mine.atomicCompareExchange(8, ${this.pick(['a', 'mine.load32le(8)'])}, b) + mine.atomicExchange(12, c);`,
      ...(withBarriers ? [exchange, `for (let round = 0; round < 3; round++) { ${exchange} }`] : []),
    ]);
  }

  kernel() {
    const helperBody = `${this.statements(1)}\nif (${this.expression(1)} & 1) return a ^ b;\n${this.statements(1)}`;
    this.callsLeft = 2;
    const withBarriers = this.random.below(2) === 1;
    const parts = Array.from({ length: 3 }, () => `${this.statements(2)}\n${this.meeting(withBarriers)}`);
    return `
      import { block, group, shared, thread } from 'odp-emu/kernel';
      export const GROUP_SIZE = ${this.pick([1, 4, 32])};
      const TABLE = new ${this.pick(['Uint8Array', 'Uint16Array', 'Uint32Array'])}([${Array.from({ length: 7 }, () => this.random.below(256))}]);
      const board = shared(${4 * THREADS});
      function helper(input, mine, a, b, c, d) {
        ${helperBody}
        return a + b + c + d;
      }
      export default function (input: Bytes, output: Bytes, totals: Bytes, seed: number) {
        const mine = output.view(thread.globalIndex * ${SLICE_BYTES}, ${SLICE_BYTES});
        let a = mine.load32le(0), b = mine.load32le(4) & 63, c = seed + block.index, d = thread.count;
        ${parts.join('\n')}
        ${VARIABLES.map((name, i) => `mine.store32le(${64 + 4 * i}, ${name});`).join(' ')}
      }`;
  }
}

export const randomKernel = (seed) => new Author(seed).kernel();
