import { formatIpv4, formatIpv6, type Odp, type Stage } from '../../index.js';
import type { NextHop } from './routes.js';

/** A packet for the router itself is not forwarded, so it must not expire: this gives it the hop that `ttl-dec` takes. */
export function lastHopStage({ packet: packets }: Odp, hops: NextHop[]): Stage {
  const addresses = hops.flatMap(({ own }) =>
    own ? (own.length === 4 ? formatIpv4 : formatIpv6)(Uint8Array.from(own)) : [],
  );
  return {
    name: 'last-hop',
    process(burst, count) {
      for (let i = 0; i < count; i++) {
        const packet = burst.get(i);
        const isIpv6 = packets.flow(packet)?.version === 6;
        const field = isIpv6 ? 'ipv6.hlim' : 'ip.ttl';
        if ((packets.get(packet, field) ?? 2) > 1) continue;
        if (addresses.includes(packets.getText(packet, isIpv6 ? 'ipv6.dst' : 'ip.dst')!)) packets.set(packet, field, 2);
      }
    },
  };
}
