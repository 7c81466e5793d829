import type { ArrowFunctionExpression, FunctionDeclaration, FunctionExpression } from '@babel/types';
import type { Builder } from './builder.js';
import type { Expression, View, Width } from './ir.js';

export type FunctionNode = FunctionDeclaration | FunctionExpression | ArrowFunctionExpression;

/** What a piece of source stands for. Only numbers exist at run time; the rest is resolved while compiling. */
export type Value =
  | Expression
  | { kind: 'bytes'; view: View }
  | { kind: 'table'; view: View; width: Width }
  | { kind: 'words'; words: Expression[] }
  | { kind: 'namespace'; members: Record<string, Value> }
  /** One that is written in the source has its `node`, and the `scope` of its file. */
  | { kind: 'function'; call: (args: Value[]) => Value; node?: FunctionNode; scope?: Scope }
  | { kind: 'nothing' };

export type Binding = Value | { kind: 'variable'; local: number };

export const NOTHING: Value = { kind: 'nothing' };

const DESCRIPTIONS: Partial<Record<Value['kind'], string>> = {
  bytes: 'Bytes',
  table: 'a table',
  words: 'the four words of a chunk',
  namespace: 'an object',
  function: 'a function',
  nothing: 'a call that returns nothing',
};

export function isNumber(value: Value): value is Expression {
  return !(value.kind in DESCRIPTIONS);
}

export function describeValue(value: Value): string {
  return DESCRIPTIONS[value.kind] ?? 'a number';
}

export function asNumber(builder: Builder, value: Value): Expression {
  if (isNumber(value)) return value;
  throw builder.error(`a number is needed here, not ${describeValue(value)}`);
}

export function asConstant(builder: Builder, value: Value, what: string): number {
  if (value.kind === 'constant') return value.value;
  throw builder.error(`${what} must be a constant`);
}

export class Scope {
  private readonly bindings = new Map<string, Binding>();

  constructor(private readonly outer?: Scope) {}

  define(name: string, binding: Binding): void {
    this.bindings.set(name, binding);
  }

  find(name: string): Binding | undefined {
    return this.bindings.get(name) ?? this.outer?.find(name);
  }
}
