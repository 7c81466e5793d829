import type { Node } from '@babel/types';
import type { FunctionNode } from './scope.js';
import { compileError, lineOf, walk } from './syntax.js';

export interface ParameterInfo {
  name: string;
  kind: 'buffer' | 'number';
}

const MAX_PARAMETERS = 32;

function isAnnotatedBytes(node: Node): boolean {
  const annotation = node.type === 'Identifier' ? node.typeAnnotation : undefined;
  const type = annotation?.type === 'TSTypeAnnotation' ? annotation.typeAnnotation : undefined;
  return type?.type === 'TSTypeReference' && type.typeName.type === 'Identifier' && type.typeName.name === 'Bytes';
}

function nameOf(node: Node | null | undefined): string | undefined {
  return node?.type === 'Identifier' ? node.name : undefined;
}

/** Plain JavaScript has no annotations, so a parameter is a buffer if it is used as one, here or in a helper. */
export function parametersOf(entry: FunctionNode, functions: Map<string, FunctionNode>, file: string): ParameterInfo[] {
  if (entry.params.length > MAX_PARAMETERS) {
    throw compileError(file, lineOf(entry), `a kernel has at most ${MAX_PARAMETERS} parameters`);
  }
  // A name is written with the position of its function. `sources` lists the names whose values reach each name.
  const key = (owner: FunctionNode, node: Node | null | undefined): string => `${owner.start} ${nameOf(node)}`;
  const buffers = new Set<string>();
  const sources = new Map<string, string[]>();
  const flows = (from: string, to: string): unknown => sources.get(to)?.push(from) ?? sources.set(to, [from]);
  for (const owner of functions.values()) {
    walk(owner, file, (node) => {
      if (isAnnotatedBytes(node)) buffers.add(key(owner, node));
      else if (node.type === 'MemberExpression') buffers.add(key(owner, node.object));
      else if (node.type === 'VariableDeclarator' && nameOf(node.init))
        flows(key(owner, node.init), key(owner, node.id));
      else if (node.type === 'CallExpression') {
        const callee = functions.get(nameOf(node.callee) ?? '');
        if (callee) node.arguments.forEach((argument, i) => flows(key(owner, argument), key(callee, callee.params[i])));
      }
    });
  }
  for (const name of buffers) if (!name.endsWith(' undefined')) sources.get(name)?.forEach((it) => buffers.add(it));
  return entry.params.map((id) => ({
    name: nameOf(id) ?? '',
    kind: buffers.has(key(entry, id)) ? 'buffer' : 'number',
  }));
}
