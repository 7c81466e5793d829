// Makes IR expressions, and folds those on constants.
import type { BinaryOperator, Expression } from './ir.js';

const MEANINGS: Record<BinaryOperator, (a: number, b: number) => number> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: Math.imul,
  div: (a, b) => b && a / b,
  rem: (a, b) => b && a % b,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  shl: (a, b) => a << b,
  shr: (a, b) => a >>> b,
  min: Math.min,
  max: Math.max,
  eq: (a, b) => Number(a === b),
  ne: (a, b) => Number(a !== b),
  lt: (a, b) => Number(a < b),
  le: (a, b) => Number(a <= b),
};

export function evaluate(operator: BinaryOperator, left: number, right: number): number {
  return MEANINGS[operator](left >>> 0, right >>> 0) >>> 0;
}

export function constant(value: number): Expression {
  return { kind: 'constant', value };
}

export function local(index: number): Expression {
  return { kind: 'local', local: index };
}

export function binary(operator: BinaryOperator, left: Expression, right: Expression): Expression {
  if (left.kind === 'constant' && right.kind === 'constant') {
    return constant(evaluate(operator, left.value, right.value));
  }
  if (operator === 'add' && left.kind === 'constant' && left.value === 0) return right;
  if (right.kind === 'constant') {
    const identity = operator === 'mul' || operator === 'div' ? 1 : 0;
    if (right.value === identity && /add|sub|mul|div|or|shl|shr/.test(operator)) return left;
  }
  return { kind: 'binary', operator, left, right };
}

export function not(operand: Expression): Expression {
  return binary('eq', operand, constant(0));
}

export function clz(operand: Expression): Expression {
  return operand.kind === 'constant' ? constant(Math.clz32(operand.value)) : { kind: 'clz', operand };
}
