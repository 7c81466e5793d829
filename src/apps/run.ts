import type { Command } from 'commander';
import { defineForwarding } from './forwarding/command.js';
import { pairing } from './forwarding/pairing.js';

export function define(command: Command): void {
  defineForwarding(command, [pairing], 'odp-emu run --in in.pcap --out out.pcap --stage ttl-dec');
}
