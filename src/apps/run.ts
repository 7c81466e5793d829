import type { Command } from 'commander';
import { defineForwarding } from './forwarding/command.js';
import { offloads } from './forwarding/offloads.js';
import { pairing } from './forwarding/pairing.js';
import { portTuning } from './forwarding/port-tuning.js';

export function define(command: Command): void {
  defineForwarding(command, [pairing, portTuning, offloads], 'odp-emu run --in in.pcap --out out.pcap --stage ttl-dec');
}
