import test from 'ava';
import { runCommand } from '../support/command.js';

async function checkHelp(t, path) {
  const { status, stdout } = await runCommand([...path, '--help']);
  t.is(status, 0);
  t.regex(stdout, new RegExp(`Examples?:\\n +${['odp-emu', ...path].join(' ')}`), `odp-emu ${path.join(' ')}`);
  const listed = /^Commands:\n([^]*?)\n\n/m.exec(stdout)?.[1] ?? '';
  for (const [, name] of listed.matchAll(/^ {2}(\S+)/gm)) if (name !== 'help') await checkHelp(t, [...path, name]);
}

test('every --help has an example', (t) => checkHelp(t, []));
