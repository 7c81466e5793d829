// Compiles the expressions of the source. None can assign, so a local keeps its value all through one.
import type * as Syntax from '@babel/types';
import type { Builder } from './builder.js';
import { binary, constant, local, not } from './expression.js';
import { BytesMembers, constantTable, tableItem } from './intrinsics.js';
import type { BinaryOperator, Expression, Width } from './ir.js';
import { asConstant, asNumber, describeValue, type Scope, type Value } from './scope.js';

const OPERATORS: Partial<Record<string, BinaryOperator>> = {
  '+': 'add',
  '-': 'sub',
  '*': 'mul',
  '/': 'div',
  '%': 'rem',
  '&': 'and',
  '|': 'or',
  '^': 'xor',
  '<<': 'shl',
  '>>': 'shr',
  '>>>': 'shr',
  '===': 'eq',
  '==': 'eq',
  '!==': 'ne',
  '!=': 'ne',
  '<': 'lt',
  '<=': 'le',
};
const MIRRORED: Partial<Record<string, string>> = { '>': '<', '>=': '<=' };
const TABLE_WIDTHS = new Map<string, Width>([
  ['Uint8Array', 1],
  ['Uint16Array', 2],
  ['Uint32Array', 4],
]);

export function operate(builder: Builder, symbol: string, left: Expression, right: Expression): Expression {
  if (MIRRORED[symbol]) return operate(builder, MIRRORED[symbol], right, left);
  if (OPERATORS[symbol]) return binary(OPERATORS[symbol], left, right);
  throw builder.error(`the operator ${symbol} is outside the kernel subset`);
}

function isZero(node: Syntax.Node): boolean {
  return node.type === 'NumericLiteral' && node.value === 0;
}

export class ExpressionCompiler {
  constructor(
    private readonly builder: Builder,
    private readonly scope: Scope,
  ) {}

  number(node: Syntax.Node): Expression {
    return this.builder.at(node, () => asNumber(this.builder, this.dispatch(node)));
  }

  value(node: Syntax.Node): Value {
    return this.builder.at(node, () => this.dispatch(node));
  }

  private dispatch(node: Syntax.Node): Value {
    switch (node.type) {
      case 'NumericLiteral':
        if (node.value === node.value >>> 0) return constant(node.value);
        throw this.builder.error(`${node.value} is not a 32-bit whole number`);
      case 'BooleanLiteral':
        return constant(Number(node.value));
      case 'Identifier':
        return this.lookUp(node.name);
      case 'TSAsExpression':
      case 'TSSatisfiesExpression':
      case 'TSNonNullExpression':
        return this.value(node.expression);
      case 'UnaryExpression':
        return this.unary(node);
      case 'BinaryExpression':
        return this.binary(node);
      case 'LogicalExpression':
        return this.logical(node);
      case 'ConditionalExpression':
        return this.choose(
          this.number(node.test),
          () => this.number(node.consequent),
          () => this.number(node.alternate),
        );
      case 'MemberExpression':
        return this.member(node);
      case 'CallExpression':
        return this.call(node);
      case 'ArrayExpression':
        return this.table(node, 4);
      case 'NewExpression':
        return this.typedTable(node);
      case 'AssignmentExpression':
      case 'UpdateExpression':
        throw this.builder.unsupported(node, 'an assignment within an expression');
      default:
        throw this.builder.unsupported(node);
    }
  }

  private lookUp(name: string): Value {
    const binding = this.scope.find(name);
    if (!binding) throw this.builder.error(`${name} is not defined here`);
    return binding.kind === 'variable' ? local(binding.local) : binding;
  }

  private unary(node: Syntax.UnaryExpression): Expression {
    switch (node.operator) {
      case '!':
        return not(this.number(node.argument));
      case '~':
        return binary('xor', this.number(node.argument), constant(0xffffffff));
      case '-':
        return binary('sub', constant(0), this.number(node.argument));
      case '+':
        return this.number(node.argument);
      default:
        throw this.builder.unsupported(node, `the operator ${node.operator}`);
    }
  }

  private binary({ operator, left, right }: Syntax.BinaryExpression): Expression {
    if ((isZero(right) && /^(<|>=)$/.test(operator)) || (isZero(left) && /^(>|<=)$/.test(operator))) {
      throw this.builder.error('numbers in a kernel are unsigned, so this comparison with 0 always gives the same');
    }
    return operate(this.builder, operator, this.number(left), this.number(right));
  }

  private logical(node: Syntax.LogicalExpression): Expression {
    if (node.operator === '??') throw this.builder.unsupported(node, 'the operator ??');
    const first = this.builder.atom(this.number(node.left));
    const [left, right] = [(): Expression => first, (): Expression => this.number(node.right)];
    return node.operator === '&&' ? this.choose(first, right, left) : this.choose(first, left, right);
  }

  private choose(condition: Expression, then: () => Expression, otherwise: () => Expression): Expression {
    const { builder } = this;
    if (condition.kind === 'constant') {
      builder.collect(condition.value === 0 ? then : otherwise);
      return condition.value === 0 ? otherwise() : then();
    }
    const target = builder.localCount++;
    builder.branch(
      condition,
      () => builder.set(target, then()),
      () => builder.set(target, otherwise()),
    );
    return local(target);
  }

  private member(node: Syntax.MemberExpression): Value {
    const { builder } = this;
    const object = this.value(node.object);
    if (node.computed) {
      if (object.kind === 'table') return tableItem(builder, object.view, object.width, this.number(node.property));
      const advice = object.kind === 'bytes' ? ': use load8 and store8' : '';
      throw builder.error(`only a table can be indexed, not ${describeValue(object)}${advice}`);
    }
    if (node.property.type !== 'Identifier') throw builder.unsupported(node.property);
    const { name } = node.property;
    if (object.kind === 'namespace' && Object.hasOwn(object.members, name)) return object.members[name];
    if (object.kind === 'table' && name === 'length') return binary('div', object.view.length, constant(object.width));
    const member = object.kind === 'bytes' && new BytesMembers(builder, object.view).find(name);
    if (member) return member;
    throw builder.error(
      `${node.object.type === 'Identifier' ? node.object.name : describeValue(object)} has no ${name} in a kernel`,
    );
  }

  private call(node: Syntax.CallExpression): Value {
    const callee = this.value(node.callee);
    if (callee.kind !== 'function') throw this.builder.error(`${describeValue(callee)} cannot be called`);
    return callee.call(node.arguments.map((argument) => this.value(argument)));
  }

  private typedTable(node: Syntax.NewExpression): Value {
    const width = node.callee.type === 'Identifier' && TABLE_WIDTHS.get(node.callee.name);
    const [items, extra] = node.arguments;
    if (width && items?.type === 'ArrayExpression' && !extra) return this.table(items, width);
    throw this.builder.unsupported(node, 'new, except of an unsigned typed array with its items listed,');
  }

  private table(node: Syntax.ArrayExpression, width: Width): Value {
    const items = node.elements.map((item) => {
      if (!item) throw this.builder.unsupported(node, 'a hole in a table');
      return asConstant(this.builder, this.value(item), 'an item of a table');
    });
    return constantTable(this.builder, items, width);
  }
}
