import type { Command } from 'commander';
import { formatMac, macRewrite, type Odp, parseMac, type Stage } from '../index.js';
import { defineForwarding } from './forwarding/command.js';
import { offloads } from './forwarding/offloads.js';
import { pairing } from './forwarding/pairing.js';
import { portTuning } from './forwarding/port-tuning.js';
import type { Feature } from './forwarding/plan.js';
import { checkOnePerPort, integerOption, listOption } from './options.js';

interface RewriteFlags {
  dst_change: number;
  src_change: number;
  dst_addr?: string[];
}

export function rewriteStage(odp: Odp, flags: RewriteFlags): Stage {
  const byPort = odp.pktio.all().map((pktio, port) => ({
    dst: flags.dst_change ? (flags.dst_addr?.[port] ?? formatMac(Uint8Array.of(2, 0, 0, 0, 0, port))) : undefined,
    src: flags.src_change ? pktio.mac() : undefined,
  }));
  return macRewrite(odp, byPort);
}

/** Comes after the user's stages, because the addresses depend on the port that those finally choose. */
const rewriting: Feature<RewriteFlags> = {
  addOptions(command) {
    command
      .optionsGroup('MAC rewrite:')
      .addOption(integerOption('-d, --dst_change <0|1>', 'rewrite the destination', 0, 1).default(1))
      .addOption(integerOption('-s, --src_change <0|1>', "make the source the output port's", 0, 1).default(1))
      .addOption(listOption('-r, --dst_addr <macs>', 'destinations, by output port (default: 02:00:00:00:00:<port>)'));
  },

  prepare(plan, { dst_change, src_change, dst_addr }) {
    if (dst_addr) checkOnePerPort('-r', dst_addr, plan.ports.length);
    for (const mac of dst_addr ?? []) parseMac(mac, '-r');
    if (!dst_change && !src_change) return;
    plan.stages.push({
      module: import.meta.url,
      factory: 'rewriteStage',
      options: { dst_change, src_change, dst_addr },
    });
  },
};

export function define(command: Command): void {
  defineForwarding(command, [pairing, portTuning, offloads, rewriting], 'odp-emu l2fwd --if loop0');
}
