// Writes docs/api.md from the published declarations. With --check it fails if that page is out of date, which is
// how a change to the public API shows in review.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import ts from 'typescript';

const root = join(import.meta.dirname, '..');
const PAGE = join(root, 'docs/api.md');
const INTRODUCTION = `# API reference

Generated from the type declarations by \`npm run api\`. Nothing here changes in a later release, except by addition.
A heading marked _(not exported)_ is the type of something that the exported API gives you.
`;

const { exports: subpaths } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const entryPoints = Object.entries(subpaths)
  .filter(([, file]) => file.endsWith('.js'))
  .map(([subpath, file]) => ({ name: join('odp-emu', subpath), file: join(root, file.replace(/\.js$/, '.d.ts')) }));
const program = ts.createProgram(
  entryPoints.map(({ file }) => file),
  { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, strict: true, types: ['node'] },
);
const checker = program.getTypeChecker();
const isOurs = (file) => file.fileName.startsWith(join(root, 'dist'));
const resolved = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);

/** The top-level statements of ours that declare a symbol. */
function statementsOf(symbol) {
  return (symbol.declarations ?? [])
    .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .filter((node) => node.parent && ts.isSourceFile(node.parent) && isOurs(node.parent));
}

function* mentionedIn(node) {
  const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
  if (symbol) yield resolved(symbol);
  for (const child of node.getChildren()) if (!ts.isJSDoc(child)) yield* mentionedIn(child);
}

function declarationText(statement) {
  const isPrivate = (member) => ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Private;
  const hidden = ts.isClassDeclaration(statement) ? statement.members.filter(isPrivate) : [];
  return hidden
    .reduce((text, member) => text.replace(member.getFullText(), ''), statement.getFullText())
    .replace(/^(export )?(declare )?/gm, '')
    .trim();
}

const described = new Set();

function section({ name, file }) {
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).map(resolved);
  const reached = new Set(exported);
  for (const symbol of reached) {
    if (described.has(symbol)) continue;
    for (const mentioned of statementsOf(symbol).flatMap((statement) => [...mentionedIn(statement)]))
      reached.add(mentioned);
  }
  const entries = [...reached]
    .filter((symbol) => !described.has(symbol) && statementsOf(symbol).length > 0)
    .sort((a, b) => a.name.localeCompare(b.name, 'en'))
    .map((symbol) => {
      described.add(symbol);
      const heading = `### ${symbol.name}${exported.includes(symbol) ? '' : ' _(not exported)_'}`;
      return `${heading}\n\n\`\`\`ts fragment\n${statementsOf(symbol).map(declarationText).join('\n')}\n\`\`\`\n`;
    });
  const names = exported.map((symbol) => `\`${symbol.name}\``).sort();
  return [`## ${name}\n`, `Exports ${names.join(', ')}.\n`, ...entries].join('\n');
}

// A declaration that mentions something marked @internal would not compile in a user's project.
const faults = program
  .getSourceFiles()
  .filter(isOurs)
  .flatMap((file) => program.getSemanticDiagnostics(file));
if (faults.length > 0) {
  console.error(ts.formatDiagnostics(faults, ts.createCompilerHost({})));
  process.exit(1);
}

const page = await format([INTRODUCTION, ...entryPoints.map(section)].join('\n'), {
  ...(await resolveConfig(PAGE)),
  filepath: PAGE,
});
if (!process.argv.includes('--check')) {
  writeFileSync(PAGE, page);
} else if (readFileSync(PAGE, 'utf8') !== page) {
  console.error('The public API differs from docs/api.md. Run `npm run api`, and check that the diff only adds.');
  process.exit(1);
}
