import { parse } from 'node:path';
import { Builder } from './builder.js';
import { constant, local } from './expression.js';
import { SourceReader, type SourceFile } from './files.js';
import type { Parameter, Program } from './ir.js';
import { Module } from './module.js';
import { parametersOf, type ParameterInfo } from './parameters.js';
import { describeValue, isNumber, NOTHING, type Value } from './scope.js';
import { compileError, lineOf } from './syntax.js';
import { VerdictCode } from './verdict.js';

export const GROUP_SIZES = [1, 2, 4, 8, 16, 32];

/** A kernel's file, parsed. */
export interface KernelSource extends SourceFile {
  /** That of the function or, if it has none, of the file. */
  readonly name: string;
  /** Where the function starts. */
  readonly line: number;
  readonly parameters: readonly ParameterInfo[];
  /** The exported constants. */
  readonly constants: ReadonlyMap<string, number>;
}

export interface CompileOptions {
  /** Lowers the `GROUP_SIZE` that the kernel asks for. */
  groupSize?: number;
  /**
   * Becomes the program's entry. Its default import is the kernel, which it calls with the first argument alone: the
   * kernel's other parameters follow the wrapper's own.
   */
  wrapper?: KernelSource;
}

export function readKernel(path: string): KernelSource {
  return examine(new SourceReader().read(path));
}

export function parseKernel(text: string, file: string): KernelSource {
  return examine(new SourceReader().parse(text, file));
}

function examine(source: SourceFile): KernelSource {
  const { file } = source;
  const { entry, main, exports } = new Module(new Builder(1), source, new Map(), NOTHING);
  const constants = new Map<string, number>();
  for (const [name, { value, line }] of exports) {
    if (value.kind === 'constant') constants.set(name, value.value);
    if (name === 'GROUP_SIZE' && !GROUP_SIZES.includes(constants.get(name) ?? 0)) {
      throw compileError(file, line, 'GROUP_SIZE is 1, 2, 4, 8, 16 or 32');
    }
  }
  const name = main === 'default' ? parse(file).name : main;
  return { ...source, name, line: lineOf(entry.node), parameters: parametersOf(entry, file), constants };
}

export function compile(source: KernelSource, { groupSize = 32, wrapper }: CompileOptions = {}): Program {
  const builder = new Builder(Math.min(source.constants.get('GROUP_SIZE') ?? 1, groupSize));
  if (wrapper && source.parameters.length === 0) {
    throw compileError(source.file, source.line, 'a packet kernel takes the packet as its first parameter');
  }
  const declared = wrapper ? [...wrapper.parameters, ...source.parameters.slice(1)] : source.parameters;
  const parameters = declared.map((parameter) => allot(builder, parameter));
  const args = parameters.map(argumentFor);
  const body = builder.collect(() => {
    const modules = new Map<SourceFile, Module>();
    const kernel = new Module(builder, source, modules);
    if (!wrapper) return void kernel.call(args);
    const extras = args.splice(wrapper.parameters.length);
    const call = (given: Value[]): Value => verdictOf(source, kernel.call([...given, ...extras]));
    new Module(builder, wrapper, modules, { kind: 'function', call }).call(args);
  });
  const { regions, localCount, sites } = builder;
  return { name: source.name, groupSize: builder.groupSize, parameters, regions, localCount, sites, body };
}

function verdictOf({ file, line }: KernelSource, result: Value): Value {
  if (result.kind === 'nothing') return constant(VerdictCode.Pass);
  if (isNumber(result)) return result;
  throw compileError(file, line, `a packet kernel returns a verdict, not ${describeValue(result)}`);
}

function allot(builder: Builder, { name, kind }: ParameterInfo): Parameter {
  if (kind === 'number') return { name, kind, local: builder.localCount++ };
  return { name, kind, region: builder.region({ kind, name, written: false }) };
}

function argumentFor(parameter: Parameter): Value {
  if (parameter.kind === 'number') return local(parameter.local);
  const { region } = parameter;
  return { kind: 'bytes', view: { region, start: constant(0), length: { kind: 'size', region } } };
}
