// Compiles the statements of the source, inlining each call.
import type * as Syntax from '@babel/types';
import type { Builder } from './builder.js';
import { binary, constant, local, not } from './expression.js';
import { ExpressionCompiler, operate } from './expressions.js';
import { asNumber, isNumber, NOTHING, Scope, type FunctionNode, type Value } from './scope.js';
import { walk } from './syntax.js';

type Loop = Syntax.ForStatement | Syntax.WhileStatement | Syntax.DoWhileStatement;

/** Where `break` and `continue` can go. */
interface Exit {
  names: string[];
  onBreak: number;
  onContinue?: number;
  /** A labelled block is left only by name. */
  byNameOnly?: boolean;
}

export function declare(builder: Builder, scope: Scope, node: Syntax.VariableDeclaration): void {
  if (node.kind !== 'const' && node.kind !== 'let') throw builder.unsupported(node, node.kind);
  for (const { id, init } of node.declarations) {
    const value = init ? new ExpressionCompiler(builder, scope).value(init) : constant(0);
    if (id.type !== 'ArrayPattern') bind(builder, scope, id, value, node.kind === 'let');
    else if (value.kind !== 'words' || id.elements.length > 4) {
      throw builder.unsupported(id, 'destructuring anything but the four words of a chunk');
    } else id.elements.forEach((name, i) => name && bind(builder, scope, name, value.words[i], node.kind === 'let'));
  }
}

function bind(builder: Builder, scope: Scope, id: Syntax.Node, value: Value, assignable: boolean): void {
  if (id.type !== 'Identifier') throw builder.unsupported(id);
  if (value.kind === 'nothing') asNumber(builder, value);
  if (value.kind === 'bytes' || value.kind === 'table') builder.regions[value.view.region].name ||= id.name;
  if (!isNumber(value)) scope.define(id.name, value);
  else scope.define(id.name, assignable ? { kind: 'variable', local: builder.variable(value) } : builder.frozen(value));
}

/** A function of the source, which is compiled afresh at each call. */
export function helper(builder: Builder, module: Scope, node: FunctionNode): Value {
  const { file } = builder;
  if (node.async || node.generator) throw builder.unsupported(node, node.async ? 'async' : 'a generator');
  const assigned = new Set<string>();
  walk(node, file, (it) => {
    const target = it.type === 'AssignmentExpression' ? it.left : it.type === 'UpdateExpression' && it.argument;
    if (target && target.type === 'Identifier') assigned.add(target.name);
  });
  let active = false;
  const call = (args: Value[]): Value => {
    if (active) throw builder.error('recursion is outside the kernel subset');
    if (args.length !== node.params.length) throw builder.wrongCount(node.params.length, args.length);
    const caller = builder.file;
    const scope = new Scope(module);
    builder.file = file;
    active = true;
    node.params.forEach((id, i) =>
      bind(builder, scope, id, args[i], id.type === 'Identifier' && assigned.has(id.name)),
    );
    const result = inline(builder, scope, node.body);
    active = false;
    builder.file = caller;
    return result;
  };
  return { kind: 'function', call, node, scope: module };
}

function inline(builder: Builder, scope: Scope, body: FunctionNode['body']): Value {
  if (body.type !== 'BlockStatement') return new ExpressionCompiler(builder, scope).value(body);
  const last = body.body.at(-1);
  const ending = last?.type === 'ReturnStatement' ? last : undefined;
  const target = builder.localCount++;
  let result: Value = local(target);
  builder.block((label) => {
    const compiler = new StatementCompiler(builder, label, target);
    compiler.statements(ending ? body.body.slice(0, -1) : body.body, scope);
    // With one way out, the result needs no local: it can stay a constant, or be a view.
    if (builder.isLeft(label)) compiler.setResult(ending?.argument, scope);
    else result = ending?.argument ? new ExpressionCompiler(builder, scope).value(ending.argument) : NOTHING;
  });
  return result;
}

/** Compiles the body of one call. */
class StatementCompiler {
  private readonly exits: Exit[] = [];

  constructor(
    private readonly builder: Builder,
    private readonly returnLabel: number,
    private readonly resultLocal: number,
  ) {}

  statements(nodes: Syntax.Statement[], scope: Scope): void {
    for (const node of nodes) this.statement(node, scope);
  }

  setResult(node: Syntax.Node | null | undefined, scope: Scope): void {
    const { builder } = this;
    const result = node ? new ExpressionCompiler(builder, scope).value(node) : NOTHING;
    builder.set(this.resultLocal, result.kind === 'nothing' ? constant(0) : asNumber(builder, result));
  }

  private statement(node: Syntax.Statement, scope: Scope, names: string[] = []): void {
    this.builder.at(node, () => this.dispatch(node, scope, names));
  }

  private dispatch(node: Syntax.Statement, scope: Scope, names: string[]): void {
    const { builder } = this;
    switch (node.type) {
      case 'EmptyStatement':
      case 'TSTypeAliasDeclaration':
      case 'TSInterfaceDeclaration':
        return;
      case 'BlockStatement':
        return this.statements(node.body, new Scope(scope));
      case 'VariableDeclaration':
        return declare(builder, scope, node);
      case 'ExpressionStatement':
        return this.effect(node.expression, scope);
      case 'IfStatement':
        return builder.branch(
          new ExpressionCompiler(builder, scope).number(node.test),
          () => this.statement(node.consequent, scope),
          () => node.alternate && this.statement(node.alternate, scope),
        );
      case 'ForStatement':
      case 'WhileStatement':
      case 'DoWhileStatement':
        return this.loop(node, new Scope(scope), names);
      case 'SwitchStatement':
        return this.switch(node, scope);
      case 'LabeledStatement':
        return builder.block((onBreak) => {
          const exit = { names: [node.label.name], onBreak, byNameOnly: true };
          this.within(exit, () => this.statement(node.body, scope, [...names, node.label.name]));
        });
      case 'BreakStatement':
      case 'ContinueStatement':
        return builder.leave(this.destination(node));
      case 'ReturnStatement':
        this.setResult(node.argument, scope);
        return builder.leave(this.returnLabel);
      default:
        throw builder.unsupported(node, node.type === 'FunctionDeclaration' ? 'a nested function' : undefined);
    }
  }

  private effect(node: Syntax.Expression, scope: Scope): void {
    const { builder } = this;
    const expressions = new ExpressionCompiler(builder, scope);
    if (node.type === 'SequenceExpression') {
      for (const part of node.expressions) this.effect(part, scope);
    } else if (node.type === 'UpdateExpression') {
      const target = this.variable(node.argument, scope);
      builder.set(target, binary(node.operator === '++' ? 'add' : 'sub', local(target), constant(1)));
    } else if (node.type === 'AssignmentExpression') {
      const target = this.variable(node.left, scope);
      const value = expressions.number(node.right);
      const symbol = node.operator.slice(0, -1);
      if (/&&|\|\|/.test(symbol)) throw builder.unsupported(node, `the operator ${node.operator}`);
      builder.set(target, symbol ? operate(builder, symbol, local(target), value) : value);
    } else expressions.value(node);
  }

  private variable(node: Syntax.Node, scope: Scope): number {
    const binding = node.type === 'Identifier' ? scope.find(node.name) : undefined;
    if (binding?.kind === 'variable') return binding.local;
    throw this.builder.error('only a number declared with let, or a parameter, can be assigned to');
  }

  private loop(node: Loop, scope: Scope, names: string[]): void {
    const { builder } = this;
    const { init, update } = node.type === 'ForStatement' ? node : { init: null, update: null };
    if (init?.type === 'VariableDeclaration') declare(builder, scope, init);
    else if (init) this.effect(init, scope);
    builder.loop((onBreak) => {
      const test = (): void => {
        if (!node.test) return;
        builder.branch(not(new ExpressionCompiler(builder, scope).number(node.test)), () => builder.leave(onBreak));
      };
      if (node.type !== 'DoWhileStatement') test();
      builder.block((onContinue) =>
        this.within({ names, onBreak, onContinue }, () => this.statement(node.body, scope)),
      );
      if (update) this.effect(update, scope);
      if (node.type === 'DoWhileStatement') test();
    });
  }

  /** Finds the first clause to run, and then runs each from there on, which is how clauses fall through. */
  private switch({ discriminant, cases }: Syntax.SwitchStatement, scope: Scope): void {
    const { builder } = this;
    const expressions = new ExpressionCompiler(builder, scope);
    const subject = builder.atom(expressions.number(discriminant));
    // Without a default clause this is 2^32 - 1, which is past every clause.
    const first = builder.variable(constant(cases.findIndex(({ test }) => !test) >>> 0));
    builder.block((found) => {
      cases.forEach(({ test }, index) => {
        if (!test) return;
        builder.branch(binary('eq', subject, expressions.number(test)), () => {
          builder.set(first, constant(index));
          builder.leave(found);
        });
      });
    });
    builder.block((onBreak) => {
      cases.forEach(({ consequent }, index) => {
        const run = (): void =>
          this.within({ names: [], onBreak }, () => this.statements(consequent, new Scope(scope)));
        if (consequent.length > 0) builder.branch(binary('le', local(first), constant(index)), run);
      });
    });
  }

  private within(exit: Exit, compile: () => void): void {
    this.exits.push(exit);
    compile();
    this.exits.pop();
  }

  /** The parser has already refused a jump with nowhere to go. */
  private destination({ type, label }: Syntax.BreakStatement | Syntax.ContinueStatement): number {
    const way = type === 'BreakStatement' ? 'onBreak' : 'onContinue';
    const fits = (exit: Exit): boolean => way in exit && (label ? exit.names.includes(label.name) : !exit.byNameOnly);
    return this.exits.findLast(fits)![way]!;
  }
}
