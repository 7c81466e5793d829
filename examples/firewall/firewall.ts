import type { Odp, Packet, Stage } from 'odp-emu';

const ICMP = 1;
const ICMPV6 = 58;

/** Lets through ARP, ICMP, and traffic to or from the open ports: `--stage ./firewall.ts=22,443`. */
export default function firewall(odp: Odp, ports = '53,443'): Stage {
  const open = new Set(ports.split(',').map(Number));

  function reasonToDrop(packet: Packet): string | undefined {
    const flow = odp.packet.flow(packet);
    if (flow === undefined) return odp.packet.get(packet, 'arp.opcode') === undefined ? 'not-ip' : undefined;
    if (flow.protocol === ICMP || flow.protocol === ICMPV6) return undefined;
    return open.has(flow.dstPort) || open.has(flow.srcPort) ? undefined : 'closed-port';
  }

  return {
    process(burst, count, context) {
      for (let i = 0; i < count; i++) {
        const reason = reasonToDrop(burst.get(i));
        if (reason !== undefined) context.drop(burst.get(i), reason);
      }
    },
  };
}
