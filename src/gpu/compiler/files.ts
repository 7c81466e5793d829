// Reads a kernel's file and those that it imports. None of them is ever run.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { ImportDeclaration, Statement } from '@babel/types';
import { ioError, OdpError } from '../../base/errors.js';
import { plainText } from '../../base/text.js';
import { compileError, lineOf, parseModule, SourceLimit } from './syntax.js';

const MAX_FILES = 32;

export interface SourceFile {
  readonly file: string;
  readonly syntax: Statement[];
  /** By the path as written. */
  readonly imports: ReadonlyMap<string, SourceFile>;
}

/** The built-in kernels reach the declarations by a relative path. */
export function isLanguage(path: string): boolean {
  return /^odp-emu\/kernel$|\/compiler\/language\.js$/.test(path);
}

function importsValues({ importKind, specifiers, source }: ImportDeclaration): boolean {
  const named = specifiers.some((it) => it.type === 'ImportSpecifier' && it.importKind !== 'type');
  return named && importKind !== 'type' && /^\.\.?\//.test(source.value) && !isLanguage(source.value);
}

export class SourceReader {
  /** A file without an entry yet is still being read. */
  private readonly files = new Map<string, SourceFile | undefined>();
  private bytesLeft: number = SourceLimit.Bytes;

  read(file: string): SourceFile {
    let text: string | undefined;
    try {
      const stats = statSync(file);
      if (!stats.isFile()) throw new Error('it is not a plain file');
      if (stats.size <= this.bytesLeft) text = new TextDecoder().decode(readFileSync(file));
    } catch (cause) {
      throw ioError(`read ${plainText(file)}`, cause);
    }
    return this.parse(text, file);
  }

  /** No `text` stands for too much of it. */
  parse(text: string | undefined, file: string): SourceFile {
    if (text === undefined || (this.bytesLeft -= text.length) < 0) {
      throw new OdpError('BAD_KERNEL', plainText(`${file}: a kernel's source has at most ${SourceLimit.Bytes} bytes`));
    }
    const source = { file, syntax: parseModule(text, file), imports: new Map<string, SourceFile>() };
    this.files.set(resolve(file), undefined);
    for (const node of source.syntax) {
      if (node.type !== 'ImportDeclaration' || !importsValues(node)) continue;
      source.imports.set(node.source.value, this.import(file, node));
    }
    this.files.set(resolve(file), source);
    return source;
  }

  private import(importer: string, node: ImportDeclaration): SourceFile {
    const refuse = (why: string): OdpError => compileError(importer, lineOf(node), `${node.source.value} ${why}`);
    const written = join(dirname(importer), node.source.value);
    // TypeScript has a file imported by the name that it will have once compiled.
    const path = [written, written.replace(/\.(m?)js$/, '.$1ts'), `${written}.ts`].find(existsSync);
    if (!path) throw refuse('does not exist');
    const known = this.files.get(resolve(path));
    if (known) return known;
    if (this.files.has(resolve(path))) throw refuse('imports this file in turn');
    if (this.files.size === MAX_FILES) throw refuse(`is one too many: a kernel has at most ${MAX_FILES} files`);
    return this.read(path);
  }
}
