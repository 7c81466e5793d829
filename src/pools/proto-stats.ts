import { Counters } from '../base/counters.js';
import { OdpError } from '../base/errors.js';
import { Root } from '../base/memory.js';
import { SharedTable } from '../base/shared-table.js';
import { describe } from '../base/text.js';
import type { Thread } from '../base/thread.js';

const MAX_PROTO_STATS = 1024;

/** Each octet counter adds the frame's length and the adjustment that the packet gave for it. */
export interface ProtoCounts {
  packets: number;
  octets0: number;
  octets1: number;
  droppedPackets: number;
  droppedOctets0: number;
  droppedOctets1: number;
}

const COUNTERS = ['packets', 'octets0', 'octets1', 'droppedPackets', 'droppedOctets0', 'droppedOctets1'];
const FIRST_DROPPED = COUNTERS.indexOf('droppedPackets');

/** @internal */
export type ProtoStatsTable = SharedTable<{ name: string; counters: number }, ProtoStats>;

/** @internal */
export function protoStatsTable(thread: Thread): ProtoStatsTable {
  const table: ProtoStatsTable = new SharedTable(
    thread.memory,
    Root.ProtoStats,
    MAX_PROTO_STATS,
    'protocol statistics',
    ({ name, counters }, index) => new ProtoStats(table, index, name, new Counters(thread, counters)),
  );
  return table;
}

/** Transmit counters for the packets that name them with `odp.packet.setProtoStats`, on any port and thread. */
export class ProtoStats {
  readonly name: string;
  /** @internal */
  readonly index: number;
  private readonly table: ProtoStatsTable;
  private readonly counters: Counters;

  /** @internal */
  constructor(table: ProtoStatsTable, index: number, name: string, counters: Counters) {
    this.table = table;
    this.index = index;
    this.name = name;
    this.counters = counters;
  }

  counts(): ProtoCounts {
    this.checkExists();
    return Object.fromEntries(COUNTERS.map((name, at) => [name, this.counters.read(at)])) as unknown as ProtoCounts;
  }

  print(): string {
    return describe(`protocol statistics ${this.name}`, { ...this.counts() });
  }

  /** Stop first the ports that were sent packets which name it. */
  destroy(): void {
    this.checkExists();
    this.table.remove(this.index);
    this.counters.destroy();
  }

  /** @internal */
  count(wasSent: boolean, octets0: number, octets1: number): void {
    const first = wasSent ? 0 : FIRST_DROPPED;
    this.counters.add(first, 1);
    this.counters.add(first + 1, octets0);
    this.counters.add(first + 2, octets1);
  }

  /** @internal */
  checkExists(): void {
    if (this.table.get(this.index) === this) return;
    throw new OdpError('BAD_STATE', `protocol statistics "${this.name}" were destroyed`);
  }
}
