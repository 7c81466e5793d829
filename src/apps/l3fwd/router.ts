import {
  type Burst,
  type Odp,
  type Packet,
  parseMac,
  type PrefixTable,
  type Stage,
  type StageContext,
} from '../../index.js';
import { readNeighbourMessage, wantsAnswer } from '../hosts/neighbour-messages.js';
import { answerEcho, answerNeighbour } from '../hosts/replies.js';
import { Neighbours } from './neighbours.js';
import { type NextHop, publishedTable } from './routes.js';

const ICMPV6 = 58;
const MAX_BURST = 4096;

/** A next hop, made ready for the packet path. */
interface Route {
  port: number;
  isOwn: boolean;
  /** Whether the destination MAC address has to be asked for: that of `gateway`, or else of the destination. */
  asks: boolean;
  gateway: Uint8Array | undefined;
  /** Both MAC addresses, as three words. */
  header: Int32Array;
}

class Router implements Stage {
  readonly name = 'router';
  private readonly ipv4: PrefixTable;
  private readonly ipv6: PrefixTable;
  private readonly neighbours: Neighbours;
  private readonly routes: Route[];
  /** As in ODP, a packet without a route goes back out of its input port, unless real hosts are there. */
  private readonly returns: (Route | undefined)[];
  private readonly hasRealHosts: boolean[];
  private readonly found = new Int32Array(MAX_BURST);
  private readonly isIpv4 = new Uint8Array(MAX_BURST);
  private readonly ipv4Address = Buffer.alloc(4);

  constructor(
    private readonly odp: Odp,
    hops: readonly NextHop[],
  ) {
    this.ipv4 = publishedTable(odp, 4);
    this.ipv6 = publishedTable(odp, 16);
    const ports = odp.pktio.all();
    this.hasRealHosts = ports.map((pktio) => pktio.info().driver === 'tap');
    this.neighbours = new Neighbours(odp, hops, this.hasRealHosts);
    const route = ({ port, mac, gateway, own }: NextHop): Route => {
      const addresses = Buffer.from([...(mac ?? [2, 0, 0, 0, 0, port]), ...parseMac(ports[port].mac())]);
      const header = Int32Array.from([0, 4, 8], (at) => addresses.readInt32BE(at));
      return {
        port,
        isOwn: !!own,
        asks: !mac && this.hasRealHosts[port],
        gateway: gateway && Uint8Array.from(gateway),
        header,
      };
    };
    this.routes = hops.map(route);
    this.returns = ports.map((_, port) => (this.hasRealHosts[port] ? undefined : route({ port })));
  }

  process(burst: Burst, count: number, context: StageContext): void {
    const { found, isIpv4 } = this;
    for (let i = 0; i < count; i++) {
      const flow = this.odp.packet.flow(burst.get(i));
      isIpv4[i] = flow?.version === 4 ? 1 : 0;
      found[i] = flow?.dst ?? 0;
    }
    this.ipv4.lookupIpv4(found, count);
    for (let i = 0; i < count; i++) {
      if (isIpv4[i] === 1) this.forward(burst.get(i), found[i], context);
      else this.handleOther(burst.get(i), context);
    }
  }

  poll(context: StageContext): boolean {
    this.neighbours.poll(context);
    return false;
  }

  flush(context: StageContext): void {
    this.neighbours.poll(context, 0);
  }

  private handleOther(packet: Packet, context: StageContext): void {
    const protocol = this.odp.packet.flow(packet)?.protocol;
    const message = protocol === undefined || protocol === ICMPV6 ? readNeighbourMessage(this.odp, packet) : undefined;
    if (message === undefined) {
      const flow = this.odp.packet.flow(packet);
      return flow ? this.forward(packet, this.ipv6.lookup(flow.dst6), context) : context.drop(packet, 'not-ip');
    }
    const input = context.inputOf(packet)!;
    const route: Route | undefined =
      this.routes[(message.target.length === 4 ? this.ipv4 : this.ipv6).lookup(message.target)];
    // It also answers for hosts beyond it, so that hosts need no gateway.
    const isProxied = route !== undefined && route.port !== input && this.hasRealHosts[input];
    this.neighbours.learn(message, input);
    if (wantsAnswer(message) && (route?.isOwn || isProxied)) answerNeighbour(this.odp, packet, context, message, true);
    else context.drop(packet, 'neighbour-message');
  }

  private forward(packet: Packet, hop: number, context: StageContext): void {
    const route = hop < 0 ? this.returns[context.inputOf(packet)!] : this.routes[hop];
    if (route === undefined) return context.drop(packet, 'no-route');
    if (route.isOwn) {
      if (!answerEcho(this.odp, packet, context)) context.drop(packet, 'for-the-router');
      return;
    }
    const { packet: packets } = this.odp;
    packets.writeU32(packet, 0, route.header[0]);
    packets.writeU32(packet, 4, route.header[1]);
    packets.writeU32(packet, 8, route.header[2]);
    context.redirect(packet, route.port);
    if (route.asks) this.deliver(packet, route, context);
  }

  private deliver(packet: Packet, route: Route, context: StageContext): void {
    const { version, dst, dst6 } = this.odp.packet.flow(packet)!;
    if (version === 4 ? dst >>> 28 >= 0xe : dst6[0] === 0xff) return context.drop(packet, 'not-unicast');
    this.ipv4Address.writeUInt32BE(dst);
    this.neighbours.deliver(packet, route.gateway ?? (version === 4 ? this.ipv4Address : dst6), route.port, context);
  }
}

export function routerStage(odp: Odp, hops: NextHop[]): Stage {
  return new Router(odp, hops);
}
