// Compiles the top level of a source file: imports, constants, tables, shared memory and functions.
import type * as Syntax from '@babel/types';
import type { Builder } from './builder.js';
import { languageExports, mathObject } from './intrinsics.js';
import { Scope, type FunctionNode, type Value } from './scope.js';
import { declare, helper } from './statements.js';

const LANGUAGE = /^odp-emu\/kernel$|\/language\.js$/;

function asFunction(node: Syntax.Node | null | undefined): FunctionNode | undefined {
  return node && /^(FunctionDeclaration|(Arrow)?FunctionExpression)$/.test(node.type)
    ? (node as FunctionNode)
    : undefined;
}

export class Module {
  readonly functions = new Map<string, FunctionNode>();
  /** Those that are exported. */
  readonly constants = new Map<string, number>();
  private readonly scope = new Scope();
  /** The name of the default export. */
  private main = 'default';

  /** A default import stands for `wrapped`. */
  constructor(
    private readonly builder: Builder,
    private readonly file: string,
    body: Syntax.Statement[],
    private readonly wrapped?: Value,
  ) {
    builder.file = file;
    this.scope.define('Math', mathObject(builder));
    // Imports and function declarations are in scope all through the file.
    const isHoisted = (node: Syntax.Statement): boolean =>
      node.type === 'ImportDeclaration' || !!asFunction('declaration' in node ? node.declaration : node);
    for (const node of [...body.filter(isHoisted), ...body.filter((it) => !isHoisted(it))]) {
      builder.at(node, () => {
        if (builder.collect(() => this.topLevel(node)).length === 0) return;
        throw builder.error('only constants, tables, shared memory and functions can be declared at the top level');
      });
    }
  }

  get entry(): FunctionNode {
    const entry = this.functions.get(this.main);
    if (!entry) throw this.builder.error('the kernel must be the default export of its file, and a function');
    return entry;
  }

  get entryName(): string | undefined {
    return this.main === 'default' ? undefined : this.main;
  }

  call(args: Value[]): Value {
    const { builder, entry } = this;
    const caller = builder.file;
    builder.file = this.file;
    const result = builder.at(entry, () => (this.scope.find(this.main) as Value & { kind: 'function' }).call(args));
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

  private import(node: Syntax.ImportDeclaration): void {
    if (node.importKind === 'type') return;
    const members = LANGUAGE.test(node.source.value) ? languageExports(this.builder) : undefined;
    for (const specifier of node.specifiers) {
      const { name } = specifier.local;
      if (specifier.type === 'ImportDefaultSpecifier' && this.wrapped) this.scope.define(name, this.wrapped);
      else if (!members) throw this.builder.error('a kernel imports from odp-emu/kernel alone');
      else if (specifier.type !== 'ImportSpecifier') this.scope.define(name, { kind: 'namespace', members });
      else if (specifier.importKind !== 'type') {
        const imported = specifier.imported.type === 'Identifier' ? specifier.imported.name : specifier.imported.value;
        if (Object.hasOwn(members, imported)) this.scope.define(name, members[imported]);
        else if (!/^(Bytes|Verdict)$/.test(imported)) throw this.builder.error(`odp-emu/kernel has no ${imported}`);
      }
    }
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

  private defineFunction(name: string, node: FunctionNode): void {
    this.functions.set(name, node);
    this.scope.define(name, helper(this.builder, this.scope, node));
  }

  private export({ declaration, exportKind, specifiers, source }: Syntax.ExportNamedDeclaration): void {
    if (exportKind === 'type') return;
    if (source || specifiers.length > 0) throw this.builder.error('put export before the declaration itself');
    if (declaration) this.topLevel(declaration);
    if (declaration?.type !== 'VariableDeclaration') return;
    for (const { id } of declaration.declarations) {
      const value = id.type === 'Identifier' && this.scope.find(id.name);
      if (value && value.kind === 'constant') this.constants.set(id.name, value.value);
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
