import type { DriverFactory } from '../driver.js';
import { openLoop } from './loop.js';
import { openNull } from './null.js';
import { openPcap } from './pcap.js';
import { openTap } from './tap.js';

/** By the prefix of a port's name. */
export const BUILT_IN_DRIVERS: Record<string, DriverFactory> = {
  loop: openLoop,
  null: openNull,
  pcap: openPcap,
  tap: openTap,
};
