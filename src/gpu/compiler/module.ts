// Compiles the top level of a source file: imports, constants, tables, shared memory and functions.
import type * as Syntax from '@babel/types';
import type { Builder } from './builder.js';
import { constant } from './expression.js';
import { ExpressionCompiler } from './expressions.js';
import { isLanguage, type SourceFile } from './files.js';
import { languageExports, mathObject } from './intrinsics.js';
import { asConstant, NOTHING, Scope, type FunctionNode, type Value } from './scope.js';
import { declare, helper } from './statements.js';

function asFunction(node: Syntax.Node | null | undefined): FunctionNode | undefined {
  const isFunction = node && /^(FunctionDeclaration|(Arrow)?FunctionExpression)$/.test(node.type);
  return isFunction ? (node as FunctionNode) : undefined;
}

function nameOf(node: Syntax.Identifier | Syntax.StringLiteral): string {
  return node.type === 'Identifier' ? node.name : node.value;
}

/** Imports and function declarations are in scope all through a file. */
function isHoisted(node: Syntax.Statement): boolean {
  return node.type === 'ImportDeclaration' || !!asFunction('declaration' in node ? node.declaration : node);
}

export class Module {
  /** A type is exported as nothing. */
  readonly exports = new Map<string, { value: Value; line: number }>();
  readonly scope = new Scope();
  /** The name of the default export. */
  main = 'default';

  /** `modules` holds each file of the program once. A default import stands for `wrapped`. */
  constructor(
    private readonly builder: Builder,
    readonly source: SourceFile,
    private readonly modules: Map<SourceFile, Module>,
    private readonly wrapped?: Value,
  ) {
    const importer = builder.file;
    builder.file = source.file;
    modules.set(source, this);
    this.scope.define('Math', mathObject(builder));
    for (const node of [...source.syntax.filter(isHoisted), ...source.syntax.filter((it) => !isHoisted(it))]) {
      builder.at(node, () => {
        if (builder.collect(() => this.topLevel(node)).length === 0) return;
        throw builder.error('only constants, tables, shared memory and functions can be declared at the top level');
      });
    }
    builder.file = importer || source.file;
  }

  get entry(): Value & { kind: 'function'; node: FunctionNode } {
    const entry = this.scope.find(this.main);
    if (entry?.kind === 'function' && entry.node) return { ...entry, node: entry.node };
    throw this.builder.error('the kernel must be the default export of its file, and a function');
  }

  call(args: Value[]): Value {
    const { builder, entry } = this;
    const caller = builder.file;
    builder.file = this.source.file;
    const result = builder.at(entry.node, () => entry.call(args));
    builder.file = caller;
    return result;
  }

  private topLevel(node: Syntax.Node): void {
    switch (node.type) {
      case 'ImportDeclaration':
        return this.import(node);
      case 'FunctionDeclaration':
        return this.defineFunction(node.id!.name, node);
      case 'VariableDeclaration':
        return this.declare(node);
      case 'TSEnumDeclaration':
        return this.enumerate(node);
      case 'ExportNamedDeclaration':
        return this.export(node);
      case 'ExportDefaultDeclaration':
        return this.exportDefault(node.declaration);
      case 'EmptyStatement':
      case 'TSTypeAliasDeclaration':
      case 'TSInterfaceDeclaration':
        return;
      default:
        throw this.builder.unsupported(node);
    }
  }

  private import({ importKind, specifiers, source }: Syntax.ImportDeclaration): void {
    if (importKind === 'type') return;
    for (const specifier of specifiers) {
      if (specifier.type === 'ImportSpecifier') {
        if (specifier.importKind === 'type') continue;
        this.scope.define(specifier.local.name, this.imported(source.value, nameOf(specifier.imported)));
      } else if (specifier.type === 'ImportDefaultSpecifier' && this.wrapped) {
        this.scope.define(specifier.local.name, this.wrapped);
      } else throw this.builder.unsupported(specifier, 'an import without { names }');
    }
  }

  private imported(path: string, name: string): Value {
    const { builder, modules } = this;
    const file = this.source.imports.get(path);
    if (!file && !isLanguage(path))
      throw builder.error('a kernel imports from odp-emu/kernel and relative paths alone');
    const value = file
      ? (modules.get(file) ?? new Module(builder, file, modules)).exports.get(name)?.value
      : new Map(Object.entries({ ...languageExports(builder), Bytes: NOTHING, Verdict: NOTHING })).get(name);
    if (!value) throw builder.error(`${path} exports no ${name}`);
    return value;
  }

  private declare(node: Syntax.VariableDeclaration): void {
    if (node.kind !== 'const') throw this.builder.unsupported(node, `${node.kind} at the top level`);
    if (node.declare) throw this.builder.unsupported(node, 'declare');
    for (const declarator of node.declarations) {
      const body = asFunction(declarator.init);
      if (body && declarator.id.type === 'Identifier') this.defineFunction(declarator.id.name, body);
      else declare(this.builder, this.scope, { ...node, declarations: [declarator] });
    }
  }

  private enumerate({ id, members: items }: Syntax.TSEnumDeclaration): void {
    const members: Record<string, Value> = Object.create(null);
    const scope = new Scope(this.scope);
    const expressions = new ExpressionCompiler(this.builder, scope);
    this.scope.define(id.name, { kind: 'namespace', members });
    let next = 0;
    for (const { id: name, initializer } of items) {
      if (initializer) next = asConstant(this.builder, expressions.value(initializer), 'a member of an enum');
      scope.define(nameOf(name), (members[nameOf(name)] = constant(next++ >>> 0)));
    }
  }

  private defineFunction(name: string, node: FunctionNode): void {
    this.scope.define(name, helper(this.builder, this.scope, node));
  }

  private export({ declaration, specifiers, source, exportKind }: Syntax.ExportNamedDeclaration): void {
    if (exportKind !== 'type' && (source || specifiers.length > 0)) {
      throw this.builder.error('put export before the declaration itself');
    }
    if (!declaration) return;
    this.topLevel(declaration);
    for (const part of declaration.type === 'VariableDeclaration' ? declaration.declarations : [declaration]) {
      if (!('id' in part) || part.id?.type !== 'Identifier') continue;
      const value = (this.scope.find(part.id.name) ?? NOTHING) as Value;
      this.exports.set(part.id.name, { value, line: this.builder.line });
    }
  }

  private exportDefault(node: Syntax.Node): void {
    const body = asFunction(node);
    if (node.type === 'Identifier') this.main = node.name;
    else if (!body) throw this.builder.error('the default export must be a function');
    else {
      if (body.type === 'FunctionDeclaration' && body.id) this.main = body.id.name;
      this.defineFunction(this.main, body);
    }
  }
}
