// Gives each declaration of language.ts its IR.
import type { Builder } from './builder.js';
import { binary, clz, constant, local } from './expression.js';
import type { Access, AtomicOperator, Coordinate, Expression, GroupOperator, View, Width } from './ir.js';
import { asConstant, asNumber, NOTHING, type Value } from './scope.js';
import { VerdictCode } from './verdict.js';

const MAX_TABLE_BYTES = 32 << 10;
const MAX_SHARED_BYTES = 48 << 10;

/** A function of `compile.length` numbers, of which the last `optional` may be left out. */
function numeric(builder: Builder, compile: (...args: Expression[]) => Value | undefined, optional = 0): Value {
  const call = (args: Value[]): Value => {
    if (args.length > compile.length || args.length < compile.length - optional) {
      throw builder.wrongCount(compile.length, args.length);
    }
    return compile(...args.map((argument) => asNumber(builder, argument))) ?? NOTHING;
  };
  return { kind: 'function', call };
}

function coordinate(name: Coordinate): Expression {
  return { kind: 'coordinate', name };
}

function namespace(members: Record<string, Value>): Value {
  return { kind: 'namespace', members };
}

export function mathObject(builder: Builder): Value {
  return namespace({
    min: numeric(builder, (a, b) => binary('min', a, b)),
    max: numeric(builder, (a, b) => binary('max', a, b)),
    imul: numeric(builder, (a, b) => binary('mul', a, b)),
    clz32: numeric(builder, clz),
    floor: numeric(builder, (value) => value),
  });
}

export function languageExports(builder: Builder): Record<string, Value> {
  const [index, blockIndex] = [coordinate('threadIndex'), coordinate('blockIndex')];
  const [size, count] = [coordinate('blockSize'), coordinate('blockCount')];
  const barrier = numeric(builder, () => void builder.emit({ kind: 'barrier', site: builder.site() }));
  const globalIndex = binary('add', binary('mul', blockIndex, size), index);
  return {
    PASS: constant(VerdictCode.Pass),
    DROP: constant(VerdictCode.Drop),
    // Saturates, so that no index wraps round to another verdict.
    port: numeric(builder, (n) => binary('add', binary('min', n, constant(0xffff)), constant(VerdictCode.FirstPort))),
    thread: namespace({ index, globalIndex, count: binary('mul', size, count) }),
    block: namespace({ index: blockIndex, size, count, barrier }),
    group: groupObject(builder),
    shared: numeric(builder, (bytes) => sharedMemory(builder, bytes)),
    fence: numeric(builder, () => void builder.emit({ kind: 'fence' })),
  };
}

function groupObject(builder: Builder): Value {
  const alone = builder.groupSize === 1;
  const reduce = (operator: GroupOperator): Value =>
    numeric(builder, (value) =>
      alone
        ? value
        : builder.result((target) => ({ kind: 'groupReduce', target, operator, value, site: builder.site() })),
    );
  return namespace({
    lane: alone ? constant(0) : binary('and', coordinate('threadIndex'), constant(builder.groupSize - 1)),
    size: constant(builder.groupSize),
    sum: reduce('add'),
    min: reduce('min'),
    max: reduce('max'),
    and: reduce('and'),
    or: reduce('or'),
    xor: reduce('xor'),
    shuffle: numeric(builder, (value, lane) =>
      alone ? value : builder.result((target) => ({ kind: 'groupShuffle', target, value, lane, site: builder.site() })),
    ),
    barrier: numeric(builder, () =>
      alone ? NOTHING : void builder.emit({ kind: 'groupBarrier', site: builder.site() }),
    ),
  });
}

function sharedMemory(builder: Builder, length: Expression): Value {
  const size = asConstant(builder, length, 'the size of shared memory');
  if (size < 1 || size > MAX_SHARED_BYTES) throw builder.error(`shared memory has 1 to ${MAX_SHARED_BYTES} bytes`);
  const region = builder.region({ kind: 'shared', name: '', size });
  return { kind: 'bytes', view: { region, start: constant(0), length } };
}

export function constantTable(builder: Builder, items: number[], width: Width): Value {
  const bytes = Buffer.alloc(items.length * width);
  const total = builder.regions.reduce((sum, it) => sum + (it.kind === 'table' ? it.bytes.length : 0), bytes.length);
  if (items.length === 0) throw builder.error('a table cannot be empty');
  if (total > MAX_TABLE_BYTES) throw builder.error(`tables hold at most ${MAX_TABLE_BYTES} bytes: pass a buffer`);
  items.forEach((item, index) => {
    if (item >= 256 ** width) throw builder.error(`${item} does not fit a table of ${8 * width}-bit items`);
    bytes.writeUIntLE(item, index * width, width);
  });
  const region = builder.region({ kind: 'table', name: '', bytes: new Uint8Array(bytes) });
  return { kind: 'table', width, view: { region, start: constant(0), length: constant(bytes.length) } };
}

export function tableItem(builder: Builder, view: View, width: Width, index: Expression): Expression {
  // Saturates, so that no index wraps round into the table.
  const offset =
    width === 1 ? index : binary('mul', binary('min', index, constant(2 ** 32 / width - 1)), constant(width));
  return new BytesMembers(builder, view).load(offset, width, false);
}

const ATOMIC_OPERATORS = new Map<string, AtomicOperator>([
  ['atomicAdd', 'add'],
  ['atomicAnd', 'and'],
  ['atomicOr', 'or'],
  ['atomicXor', 'xor'],
  ['atomicMin', 'min'],
  ['atomicMax', 'max'],
  ['atomicExchange', 'exchange'],
]);

/** The members of one `Bytes`. */
export class BytesMembers {
  constructor(
    private readonly builder: Builder,
    private readonly view: View,
  ) {}

  find(name: string): Value | undefined {
    return this.geometry(name) ?? this.transfer(name) ?? this.atomic(name);
  }

  load(offset: Expression, width: Width, bigEndian: boolean): Expression {
    return this.builder.result((target) => ({ kind: 'load', target, width, bigEndian, ...this.read(offset) }));
  }

  private geometry(name: string): Value | undefined {
    const { builder, view } = this;
    const skew = binary('and', view.start, constant(15));
    switch (name) {
      case 'length':
        return view.length;
      case 'skew':
        return skew;
      case 'chunks':
        return binary('shr', binary('add', binary('add', skew, view.length), constant(15)), constant(4));
      case 'view':
        return numeric(builder, (offset, length) => ({ kind: 'bytes', view: this.narrow(offset, length) }), 1);
      case 'packet':
        return numeric(builder, (offset, length, number) => {
          const packet = builder.frozen(number);
          const part = this.narrow(offset, length, packet);
          return { kind: 'bytes', view: { ...part, packet, packetStart: part.start } };
        });
      default:
        return undefined;
    }
  }

  private narrow(offset: Expression, wanted: Expression | undefined, packet?: Expression): View {
    const { builder, view } = this;
    const access = this.read(offset);
    const rest = binary('sub', view.length, binary('min', access.offset, view.length));
    const length = builder.frozen(wanted ?? rest);
    builder.emit({ kind: 'check', length, packet, ...access });
    return { ...view, start: builder.frozen(binary('add', view.start, access.offset)), length };
  }

  private transfer(name: string): Value | undefined {
    const { builder } = this;
    if (name === 'loadChunk') {
      return numeric(builder, (index) => {
        const targets = [0, 1, 2, 3].map(() => builder.localCount++);
        builder.emit({ kind: 'loadChunk', targets, ...this.read(index) });
        return { kind: 'words', words: targets.map(local) };
      });
    }
    if (name === 'storeChunk') {
      return numeric(builder, (index, a, b, c, d) => {
        return void builder.emit({ kind: 'storeChunk', values: [a, b, c, d], ...this.write(index) });
      });
    }
    const [, verb, format] = /^(load|store)(8|(?:16|32)[bl]e)$/.exec(name) ?? [];
    if (!verb) return undefined;
    const width = (parseInt(format) / 8) as Width;
    const bigEndian = format.endsWith('be');
    if (verb === 'load') return numeric(builder, (offset) => this.load(offset, width, bigEndian));
    return numeric(builder, (offset, value) => {
      return void builder.emit({ kind: 'store', value, width, bigEndian, ...this.write(offset) });
    });
  }

  private atomic(name: string): Value | undefined {
    const { builder } = this;
    const operator = ATOMIC_OPERATORS.get(name);
    if (operator) {
      return numeric(builder, (offset, value) =>
        builder.result((target) => ({ kind: 'atomic', target, operator, value, ...this.write(offset) })),
      );
    }
    switch (name) {
      case 'atomicCompareExchange':
        return numeric(builder, (offset, expected, value) =>
          builder.result((target) => ({ kind: 'compareExchange', target, expected, value, ...this.write(offset) })),
        );
      case 'atomicLoad':
        return numeric(builder, (offset) => builder.result((target) => ({ kind: name, target, ...this.read(offset) })));
      case 'atomicStore':
        return numeric(builder, (offset, value) => void builder.emit({ kind: name, value, ...this.write(offset) }));
      case 'waitWhile':
        return numeric(builder, (offset, value, microseconds) =>
          builder.result((target) => ({ kind: name, target, value, microseconds, ...this.read(offset) })),
        );
      default:
        return undefined;
    }
  }

  private read(offset: Expression): Access {
    return { view: this.view, offset: this.builder.atom(offset), site: this.builder.site() };
  }

  private write(offset: Expression): Access {
    const region = this.builder.regions[this.view.region];
    if (region.kind === 'buffer') region.written = true;
    return this.read(offset);
  }
}
