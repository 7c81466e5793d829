// Turning a request into its reply, which then leaves by the port that it came in on.
import { type Odp, type Packet, parseMac, type StageContext } from '../../index.js';
import { answerFrame, type NeighbourMessage } from './neighbour-messages.js';

const ECHO = {
  4: { protocol: 1, type: 'icmp.type', request: 8, reply: 0, layer: 'ip', hops: 'ip.ttl' },
  6: { protocol: 58, type: 'icmpv6.type', request: 128, reply: 129, layer: 'ipv6', hops: 'ipv6.hlim' },
};
const REPLY_HOPS = 64;

function sendBack(packet: Packet, context: StageContext): string {
  const port = context.inputOf(packet) ?? context.outputOf(packet);
  context.redirect(packet, port);
  return context.ports[port].mac();
}

/** Answers the request with the input port's MAC address. */
export function answerNeighbour(
  { packet: packets }: Odp,
  packet: Packet,
  context: StageContext,
  request: NeighbourMessage,
  isRouter: boolean,
): void {
  const frame = answerFrame(request, parseMac(sendBack(packet, context)), isRouter);
  const growth = frame.length - packets.len(packet);
  const resized = growth > 0 ? packets.extendTail(packet, growth) : packets.truncTail(packet, -growth);
  if (resized) packets.copyFromMem(packet, 0, frame);
  else context.drop(packet, 'pool-empty');
}

/**
 * Returns false, and does nothing, unless the packet is an echo request. Each fragment of an IPv4 request is turned
 * round by itself, and the sender puts them together.
 */
export function answerEcho({ packet: packets }: Odp, packet: Packet, context: StageContext): boolean {
  const flow = packets.flow(packet);
  const echo = flow && ECHO[flow.version];
  if (!echo || flow.protocol !== echo.protocol) return false;
  const isLaterFragment = flow.version === 4 && packets.get(packet, 'ip.frag_offset') !== 0;
  const isToGroup = flow.version === 4 ? flow.dst >>> 28 >= 0xe : flow.dst6[0] === 0xff;
  if (isToGroup || (!isLaterFragment && packets.get(packet, echo.type) !== echo.request)) return false;
  const [src, dst, srcMac] = [`${echo.layer}.src`, `${echo.layer}.dst`, 'eth.src'].map((name) =>
    packets.getText(packet, name)!,
  );
  packets.set(packet, echo.type, echo.reply);
  packets.set(packet, `${echo.layer}.src`, dst);
  packets.set(packet, `${echo.layer}.dst`, src);
  packets.set(packet, echo.hops, REPLY_HOPS);
  packets.set(packet, 'eth.dst', srcMac);
  packets.set(packet, 'eth.src', sendBack(packet, context));
  return true;
}
