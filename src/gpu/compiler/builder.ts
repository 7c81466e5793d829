import type { Node } from '@babel/types';
import type { OdpError } from '../../base/errors.js';
import { local } from './expression.js';
import type { Expression, Region, Site, Statement } from './ir.js';
import { compileError, describeSyntax, lineOf, SourceLimit } from './syntax.js';

/** With helpers inlined. */
const enum ProgramLimit {
  Statements = 10_000,
  Nodes = 200_000,
  Regions = 64,
}

/** Collects the parts of one program, and holds it to the limits. */
export class Builder {
  readonly regions: Region[] = [];
  readonly sites: Site[] = [];
  localCount = 0;
  /** The file and line being compiled. */
  file = '';
  line = 1;
  private body: Statement[] = [];
  private readonly variables = new Set<number>();
  private readonly siteIndices = new Map<string, number>();
  private readonly labelsInUse = new Set<number>();
  private labelCount = 0;
  private statementCount = 0;
  private nodeCount = 0;
  private depth = 0;

  constructor(readonly groupSize: number) {}

  error(message: string): OdpError {
    return compileError(this.file, this.line, message);
  }

  wrongCount(wanted: number, given: number): OdpError {
    return this.error(`this call takes ${wanted} argument${wanted === 1 ? '' : 's'}, not ${given}`);
  }

  unsupported(node: Node, what = describeSyntax(node)): OdpError {
    return compileError(this.file, lineOf(node), `${what} is outside the kernel subset`);
  }

  /** Runs `compile` with errors and sites pointing at `node`. */
  at<T>(node: Node, compile: () => T): T {
    const { line } = this;
    this.line = lineOf(node);
    if (++this.nodeCount > ProgramLimit.Nodes) throw this.error('the kernel is too large once its helpers are inlined');
    if (++this.depth > SourceLimit.Depth) throw this.error('the kernel is nested too deeply');
    const result = compile();
    this.depth--;
    this.line = line;
    return result;
  }

  site(): number {
    const key = `${this.line}:${this.file}`;
    if (!this.siteIndices.has(key))
      this.siteIndices.set(key, this.sites.push({ file: this.file, line: this.line }) - 1);
    return this.siteIndices.get(key)!;
  }

  region(region: Region): number {
    if (this.regions.length === ProgramLimit.Regions) {
      throw this.error(`a kernel has at most ${ProgramLimit.Regions} buffers, tables and shared blocks`);
    }
    return this.regions.push(region) - 1;
  }

  emit(statement: Statement): void {
    if (++this.statementCount > ProgramLimit.Statements) {
      throw this.error(`the kernel has over ${ProgramLimit.Statements} operations once its helpers are inlined`);
    }
    this.body.push(statement);
  }

  /** Returns what `compile` emits, in place of emitting it. */
  collect(compile: () => void): Statement[] {
    const outer = this.body;
    const inner = (this.body = []);
    compile();
    this.body = outer;
    return inner;
  }

  /** Emits a statement that gives a result, and returns that result. */
  result(make: (target: number) => Statement): Expression {
    const target = this.localCount++;
    this.emit(make(target));
    return local(target);
  }

  set(target: number, value: Expression): void {
    this.emit({ kind: 'set', target, value });
  }

  /** A local that the source may assign to. */
  variable(value: Expression): number {
    const target = this.localCount++;
    this.variables.add(target);
    this.set(target, value);
    return target;
  }

  /** A constant or a local that holds the value. */
  atom(value: Expression): Expression {
    if (value.kind === 'constant' || value.kind === 'local') return value;
    return this.result((target) => ({ kind: 'set', target, value }));
  }

  /** An atom that no later assignment changes. */
  frozen(value: Expression): Expression {
    if (value.kind !== 'local' || !this.variables.has(value.local)) return this.atom(value);
    return this.result((target) => ({ kind: 'set', target, value }));
  }

  /** Both branches are compiled, so that both are checked, even if the condition is a constant. */
  branch(condition: Expression, compileThen: () => void, compileOtherwise: () => void = () => undefined): void {
    const then = this.collect(compileThen);
    const otherwise = this.collect(compileOtherwise);
    if (condition.kind === 'constant') this.body.push(...(condition.value === 0 ? otherwise : then));
    else this.emit({ kind: 'if', condition, then, otherwise });
  }

  block(compile: (label: number) => void): void {
    const label = this.labelCount++;
    const body = this.collect(() => compile(label));
    if (this.isLeft(label)) this.emit({ kind: 'block', label, body });
    else this.body.push(...body);
  }

  loop(compile: (label: number) => void): void {
    const label = this.labelCount++;
    this.emit({ kind: 'loop', label, site: this.site(), body: this.collect(() => compile(label)) });
  }

  leave(label: number): void {
    this.labelsInUse.add(label);
    this.emit({ kind: 'break', label });
  }

  isLeft(label: number): boolean {
    return this.labelsInUse.has(label);
  }
}
