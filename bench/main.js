// npm run bench -- [SUITE...] [--rounds N] [--only TEXT] [--json FILE]
import { readdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { basename } from 'node:path';
import { parseArgs } from 'node:util';
import { Bench } from './harness.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '5' }, only: { type: 'string' }, json: { type: 'string' } },
});
const known = readdirSync(new URL('suites', import.meta.url)).map((file) => basename(file, '.js'));
const unknown = positionals.find((name) => !known.includes(name));
if (unknown) throw new Error(`no suite is named ${unknown}: there are ${known.join(', ')}`);

const machine = `${cpus().length} x ${cpus()[0].model}, Node ${process.versions.node}`;
console.log(`${machine}; medians of ${values.rounds} rounds; a ratio above 1 is in odp-emu's favour`);
process.once('SIGINT', () => process.exit(130));
const rows = [];
for (const name of positionals.length > 0 ? positionals : known) {
  const bench = new Bench({ rounds: Number(values.rounds), only: values.only });
  const cleanUp = () => bench.close();
  process.once('exit', cleanUp);
  await (await import(`./suites/${name}.js`)).default(bench);
  rows.push(...bench.rows);
  process.off('exit', cleanUp);
  cleanUp();
}
if (values.json) writeFileSync(values.json, JSON.stringify({ machine, rounds: values.rounds, rows }, null, 2));
