import type { Command } from 'commander';
import { createOdp, OdpError } from '../index.js';
import { addPortOptions } from './options.js';
import { print, printJson } from './terminal.js';

function info(flags: { interface?: string[]; json?: boolean }): void {
  if (!flags.interface) throw new OdpError('BAD_ARGUMENT', 'name a port, as in --if loop0');
  const odp = createOdp();
  try {
    const pool = odp.pool.create('packets', { num: 64 });
    const ports = flags.interface.map((name) => odp.pktio.open(name, pool));
    if (!flags.json) return print(ports.map((pktio) => pktio.print()).join('\n\n'));
    const described = ports.map((pktio) => ({
      name: pktio.name,
      index: pktio.index,
      driver: pktio.info().driver,
      link: pktio.linkStatus(),
      mac: pktio.mac(),
      maxLen: pktio.maxLen(),
      promiscuous: pktio.promiscuous(),
      capabilities: pktio.capabilities(),
    }));
    printJson({ ports: described });
  } finally {
    odp.close();
  }
}

export function define(command: Command): void {
  addPortOptions(command);
  command
    .option('--json', 'print one JSON object')
    .addHelpText('after', '\nExample:\n  odp-emu info --if loop0')
    .action(info);
}
