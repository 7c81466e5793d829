import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

// Each layer may import those after it, and no other.
const layers = ['workers', 'replay', 'gpu', 'pipeline', 'pktio', 'odp', 'pools', 'proto', 'base'];
const entryPoints = String.raw`apps/|(index|ava|worker)\.js$`;

const forbid = (files, regex, message) => ({
  files: [files],
  rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] },
});

/** One rule for each depth of file, since a relative import leaves its layer by that many `../`. */
const atEachDepth = (folder, targets, message) =>
  [1, 2, 3].map((depth) =>
    forbid(`src/${folder}/${'*/'.repeat(depth - 1)}*.ts`, String.raw`^(\.\./){${depth}}(${targets})`, message),
  );

const importDirection = layers.flatMap((layer, position) => {
  // Workers assemble an instance of their own, as the entry points do.
  const above = [
    entryPoints,
    ...(position > 0 ? ['instance\\.js$'] : []),
    ...layers.slice(0, position).map((name) => `${name}/`),
  ];
  return atEachDepth(layer, above.join('|'), 'Imports point down the layout: see docs/architecture.md.');
});

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
  {
    files: ['**/*.ts'],
    extends: [tseslint.configs.recommended, tseslint.configs.stylistic],
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      // Indexed loops are deliberate on the packet path, where an iterator would allocate.
      '@typescript-eslint/prefer-for-of': 'off',
      // Const enums hold constants, which may be equal: unlike an imported `const`, they are inlined.
      '@typescript-eslint/no-duplicate-enum-values': 'off',
      '@typescript-eslint/prefer-literal-enum-member': 'off',
    },
  },
  // AssemblyScript needs the number types that TypeScript would infer.
  { files: ['assembly/**'], rules: { '@typescript-eslint/no-inferrable-types': 'off' } },
  importDirection,
  forbid('src/*.ts', '^\\./apps/', 'Entry points do not import the command.'),
  atEachDepth(
    'apps',
    String.raw`(?!(index|ava|gpu/index|replay/index)\.js$|\.\./)`,
    'Apps are written on the public entry points alone.',
  ),
);
