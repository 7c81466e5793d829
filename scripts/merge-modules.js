// Node spends about half a millisecond on each module that it loads, which for a short replay is most of the run.
// So the modules that every run needs are merged into a few files. Each leaves behind a file that re-exports it.
import { dirname, relative, resolve } from 'node:path';
import { rollup } from 'rollup';

const dist = resolve(import.meta.dirname, '../dist');
/** Each merged file takes what its roots import, less what an earlier one took. */
const ROOTS = {
  library: ['index.js', 'pipeline/stages/index.js'],
  commands: ['apps/l2fwd.js', 'apps/run.js'],
};
/** These import from the merged files directly. */
const USERS = ['apps/main.js', 'ava.js'];

const inDist = (names) => names.map((name) => resolve(dist, name));
const urlFrom = (chunk, module) => `new URL('${relative(dirname(resolve(dist, chunk)), module)}', import.meta.url)`;

const keepPlaces = {
  name: 'keep-places',
  // What is loaded on demand stays where it is.
  transform: (code) => code.replace(/\bimport\(('\.[^']*')\)/g, 'import(new URL($1, import.meta.url).href)'),
  // A module finds its neighbours, and workers find it, by its own URL.
  resolveImportMeta(property, { moduleId, chunkId }) {
    if (property !== 'url') throw new Error(`${moduleId}: only import.meta.url survives merging`);
    return `${urlFrom(chunkId, moduleId)}.href`;
  },
};

function link(modules) {
  const input = Object.fromEntries(modules.map((module) => [relative(dist, module).replace(/\.js$/, ''), module]));
  return rollup({
    input,
    external: (id) => !id.startsWith('.') && !id.startsWith(dist),
    plugins: [keepPlaces],
    treeshake: false,
    preserveEntrySignatures: 'strict',
    // Modules of types and const enums alone compile to nothing.
    onwarn: (warning, warn) =>
      warning.code === 'EMPTY_BUNDLE' || warning.code === 'CIRCULAR_DEPENDENCY' || warn(warning),
  });
}

const mergedInto = new Map();
for (const [name, roots] of Object.entries(ROOTS)) {
  for (const module of (await link(inDist(roots))).watchFiles)
    if (!mergedInto.has(module)) mergedInto.set(module, name);
}
const everything = await link([...mergedInto.keys(), ...inDist(USERS)]);
await everything.write({
  dir: dist,
  manualChunks: (module) => mergedInto.get(module),
  chunkFileNames: 'merged-[name].js',
  minifyInternalExports: false,
  hoistTransitiveImports: false,
});
