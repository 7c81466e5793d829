// Turns a program into CUDA C or OpenCL C. Every access is checked, as on the emulated device.
import { roundUp } from '../../base/memory.js';
import {
  statementsOf,
  uses,
  type BinaryOperator,
  type Expression,
  type MeetingStatement,
  type MemoryStatement,
  type Program,
  type Region,
  type Statement,
} from '../compiler/ir.js';
import type { FaultKind } from '../fault.js';
import { COMMON_PRELUDE, ENTRY_NAME, STEP_BUDGET, type Dialect } from './dialect.js';

/** A place in the generated code that can report a fault. */
export interface Check {
  kind: FaultKind;
  site: number;
  access?: MemoryStatement;
}

export interface Generated {
  /** Its entry takes the report and a kernel number, then a pointer and a size for each buffer, or a number. */
  source: string;
  checks: Check[];
}

const OPERATORS: Record<BinaryOperator, (left: string, right: string) => string> = {
  add: (left, right) => `(${left} + ${right})`,
  sub: (left, right) => `(${left} - ${right})`,
  mul: (left, right) => `(${left} * ${right})`,
  div: (left, right) => `quotient(${left}, ${right})`,
  rem: (left, right) => `modulus(${left}, ${right})`,
  and: (left, right) => `(${left} & ${right})`,
  or: (left, right) => `(${left} | ${right})`,
  xor: (left, right) => `(${left} ^ ${right})`,
  shl: (left, right) => `(${left} << (${right} & 31))`,
  shr: (left, right) => `(${left} >> (${right} & 31))`,
  min: (left, right) => `min(${left}, ${right})`,
  max: (left, right) => `max(${left}, ${right})`,
  eq: (left, right) => `(u32)(${left} == ${right})`,
  ne: (left, right) => `(u32)(${left} != ${right})`,
  lt: (left, right) => `(u32)(${left} < ${right})`,
  le: (left, right) => `(u32)(${left} <= ${right})`,
};

const CHUNK_WORDS = ['x', 'y', 'z', 'w'];
/** A long loop looks this often whether it is to end. */
const HALT_CHECK_MASK = 0xffff;

function value(expression: Expression): string {
  switch (expression.kind) {
    case 'constant':
      return `${expression.value >>> 0}u`;
    case 'local':
      return `v${expression.local}`;
    case 'coordinate':
      return expression.name;
    case 'size':
      return `size${expression.region}`;
    case 'clz':
      return `CLZ(${value(expression.operand)})`;
    case 'binary':
      return OPERATORS[expression.operator](value(expression.left), value(expression.right));
  }
}

function tableWords(bytes: Uint8Array): string {
  const padded = Buffer.alloc(roundUp(bytes.length || 1, 16));
  padded.set(bytes);
  return Array.from({ length: padded.length / 4 }, (_, i) => `${padded.readUInt32LE(4 * i)}u`).join(',');
}

class Generator {
  readonly checks: Check[] = [];
  /** A thread that faults must then still keep its block company, without making the access. */
  private readonly staysInBlock: boolean;
  private readonly waits: boolean;

  constructor(
    private readonly program: Program,
    private readonly dialect: Dialect,
  ) {
    this.staysInBlock = !dialect.mayLeaveBlock && uses(program, 'barrier');
    this.waits = uses(program, 'waitWhile');
  }

  source(): string {
    const { parameters, regions, localCount, groupSize, body } = this.program;
    const given = new Set(parameters.map((parameter) => (parameter.kind === 'number' ? parameter.local : -1)));
    const locals = Array.from({ length: localCount }, (_, local) => local).filter((local) => !given.has(local));
    const signature = parameters.map((it) =>
      it.kind === 'number' ? `u32 v${it.local}` : `GLOBAL u8 *region${it.region}, u32 size${it.region}`,
    );
    return [
      `#define GROUP_SIZE ${groupSize}`,
      this.dialect.prelude,
      COMMON_PRELUDE,
      ...regions.flatMap((it, index) =>
        it.kind === 'table' ? this.array(it, index, ` = {${tableWords(it.bytes)}}`) : [],
      ),
      `ENTRY ${ENTRY_NAME}(${['GLOBAL u32 *report', 'u32 id', ...signature].join(', ')}) {`,
      ...regions.flatMap((region, index) => this.region(region, index)),
      `u32 ${['steps = 0', 'rounds = 0', ...locals.map((local) => `v${local} = 0`)].join(', ')};`,
      'Fault fault = {NO_CHECK, 0, 0, 0, 0};',
      this.statements(body),
      'end: submit(report, id, fault);',
      '}',
    ].join('\n');
  }

  private array(region: Exclude<Region, { kind: 'buffer' }>, index: number, initial = ''): string {
    const words = region.kind === 'shared' ? roundUp(region.size || 1, 16) / 4 : '';
    return `${this.dialect.storage[region.kind]} u32 words${index}[${words}] __attribute__((aligned(16)))${initial};`;
  }

  private region(region: Region, index: number): string[] {
    if (region.kind === 'buffer') return [];
    const pointer = `${this.dialect.space[region.kind]} u8 *`;
    const size = region.kind === 'shared' ? region.size : region.bytes.length;
    const names = `${pointer}region${index} = (${pointer})words${index}; const u32 size${index} = ${size};`;
    return region.kind === 'shared' ? [this.array(region, index), names] : [names];
  }

  private statements(body: readonly Statement[]): string {
    return body.map((statement) => this.statement(statement)).join('\n');
  }

  private statement(statement: Statement): string {
    switch (statement.kind) {
      case 'set':
        return `v${statement.target} = ${value(statement.value)};`;
      case 'if': {
        const otherwise = statement.otherwise.length > 0 ? ` else {\n${this.statements(statement.otherwise)}\n}` : '';
        return `if (${value(statement.condition)}) {\n${this.statements(statement.then)}\n}${otherwise}`;
      }
      case 'block':
        return `${this.statements(statement.body)}\nafter${statement.label}:;`;
      case 'loop':
        return `for (;;) {\n${this.step(statement)}\n${this.statements(statement.body)}\n}\nafter${statement.label}:;`;
      case 'break':
        return `goto after${statement.label};`;
      case 'fence':
        return 'FENCE();';
      default:
        return 'view' in statement ? this.access(statement) : this.meeting(statement);
    }
  }

  /** Bounds a loop, so that a kernel ends by itself. */
  private step({ site, label, body }: Extract<Statement, { kind: 'loop' }>): string {
    const fail = this.fail({ kind: 'step-budget', site }, '0, 0, 0, 0');
    const meets = this.staysInBlock && [...statementsOf(body)].some(({ kind }) => kind === 'barrier');
    // Only these loops count `rounds`, so every thread of the block leaves in the same pass.
    if (meets) return `if (++rounds > ${STEP_BUDGET}) { ${fail} goto after${label}; }`;
    const leave = this.staysInBlock ? `steps--; goto after${label};` : 'goto end;';
    const spent = `steps >= ${STEP_BUDGET}`;
    return `if (!(++steps & ${HALT_CHECK_MASK}) && (${spent} || HALTED)) { if (${spent}) { ${fail} } ${leave} }`;
  }

  private fail(check: Check, details: string): string {
    return `NOTE(${this.checks.push(check) - 1}, ${details})`;
  }

  private meeting(statement: MeetingStatement): string {
    switch (statement.kind) {
      case 'barrier': {
        if (this.staysInBlock) return 'BARRIER();';
        const fail = this.fail({ kind: 'barrier-divergence', site: statement.site }, '0, 0, 0, 0');
        // In a persistent kernel one thread waits for work and the rest wait for it here.
        return `if (!BARRIER()) { ${fail} goto end; }${this.waits ? ' steps = 0;' : ''}`;
      }
      case 'groupBarrier':
        return 'GROUP_BARRIER();';
      case 'groupShuffle':
        return `v${statement.target} = SHUFFLE(${value(statement.value)}, ${value(statement.lane)});`;
      case 'groupReduce': {
        const combined = OPERATORS[statement.operator]('total', 'SHUFFLE(total, threadIndex ^ gap)');
        const butterfly = `for (u32 gap = 1; gap < GROUP_SIZE; gap *= 2) total = ${combined};`;
        return `{ u32 total = ${value(statement.value)}; ${butterfly} v${statement.target} = total; }`;
      }
    }
  }

  /** Names `start`, `length`, `offset`, `size` and `at`, checks them, and then makes the access. */
  private access(access: MemoryStatement): string {
    const { view, site, kind } = access;
    const chunked = kind === 'loadChunk' || kind === 'storeChunk';
    const atomic = !chunked && kind !== 'check' && !('width' in access);
    const size = kind === 'check' ? value(access.length) : 'width' in access ? access.width : chunked ? 16 : 4;
    const packet = view.packet ? value(view.packet) : 0;
    const details = `${view.packetStart ? `at - ${value(view.packetStart)}` : 'at'}, size, length, ${packet}`;
    const guard = (condition: string, fault: FaultKind): string =>
      `if (${condition}) { ${this.fail({ kind: fault, site, access }, details)}${this.staysInBlock ? '' : ' goto end;'} } else`;
    const outside = chunked ? 'offset >= ((start & 15) + length + 15) >> 4' : 'size > length || offset > length - size';
    return [
      `{ const u32 start = ${value(view.start)}, length = ${this.lengthOf(access)}, offset = ${value(access.offset)}, size = ${size};`,
      `const u32 at = ${chunked ? '(start & ~15u) + 16 * offset' : 'start + offset'};`,
      guard(outside, 'out-of-bounds'),
      ...(atomic ? [guard('at & 3', 'misaligned')] : []),
      `{ ${this.operation(access)} } }`,
    ].join('\n  ');
  }

  /** A thread that stays after a failed `check` holds a view that leaves its region. That view counts as empty. */
  private lengthOf({ view }: MemoryStatement): string {
    const length = value(view.length);
    const size = `size${view.region}`;
    return this.staysInBlock ? `${length} <= ${size} && start <= ${size} - ${length} ? ${length} : 0` : length;
  }

  private operation(access: MemoryStatement): string {
    const base = `region${access.view.region}`;
    const place = `${this.dialect.space[this.program.regions[access.view.region].kind]}, ${base}`;
    const word = `WORD(${place}, at)`;
    const partial = 'at < start || at + 16 > start + length';
    switch (access.kind) {
      case 'check':
        return '';
      case 'load':
        return `v${access.target} = ${inOrder(access, `LOAD${access.width}(${place}, at)`)};`;
      case 'store':
        return `const u32 stored = ${inOrder(access, value(access.value))}; STORE${access.width}(${place}, at, stored);`;
      case 'loadChunk': {
        const masks = CHUNK_WORDS.map((name, i) => `chunk.${name} &= inside(at + ${4 * i}, start, length);`);
        const results = access.targets.map((target, i) => `v${target} = chunk.${CHUNK_WORDS[i]};`);
        return `uint4 chunk = LOAD_CHUNK(${word}); if (${partial}) { ${masks.join(' ')} } ${results.join(' ')}`;
      }
      case 'storeChunk': {
        const words = access.values.map((it, i) => `chunk.${CHUNK_WORDS[i]} = ${value(it)};`).join(' ');
        const byte = '(i < 4 ? chunk.x : i < 8 ? chunk.y : i < 12 ? chunk.z : chunk.w) >> 8 * (i & 3)';
        const bytewise = `for (u32 i = 0; i < 16; i++) if (at + i - start < length) STORE1(${place}, at + i, ${byte});`;
        return `uint4 chunk; ${words} if (${partial}) { ${bytewise} } else STORE_CHUNK(${word}, chunk);`;
      }
      case 'atomic':
        return `v${access.target} = ATOMIC_${access.operator.toUpperCase()}(${word}, ${value(access.value)});`;
      case 'compareExchange':
        return `v${access.target} = ATOMIC_COMPARE_EXCHANGE(${word}, ${value(access.expected)}, ${value(access.value)});`;
      case 'atomicLoad':
        return `ACQUIRE(v${access.target}, ${place}, at);`;
      case 'atomicStore':
        return `RELEASE(${value(access.value)}, ${place}, at);`;
      case 'waitWhile':
        return `v${access.target} = waitWhile(report, ${word}, ${value(access.value)}, ${value(access.microseconds)}); steps = 0;`;
    }
  }
}

function inOrder({ width, bigEndian }: { width: number; bigEndian: boolean }, littleEndian: string): string {
  return bigEndian && width > 1 ? `swap${width}(${littleEndian})` : littleEndian;
}

export function generate(program: Program, dialect: Dialect): Generated {
  const generator = new Generator(program, dialect);
  return { source: generator.source(), checks: generator.checks };
}
