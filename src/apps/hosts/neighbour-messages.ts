// ARP (RFC 826) and its counterpart in IPv6 neighbour discovery (RFC 4861), as one kind of message.
import { buildFrame, type FrameBuilder, type Odp, type Packet, parseIpv4, parseIpv6 } from '../../index.js';

export interface NeighbourMessage {
  isRequest: boolean;
  /** Whose MAC address is wanted or, in an answer, given. */
  target: Uint8Array;
  senderIp: Uint8Array;
  senderMac: string;
  vlan: number | undefined;
}

const enum Nd {
  Solicitation = 135,
  Advertisement = 136,
  /** Offsets in the message. */
  Target = 8,
  Options = 24,
  SourceMacOption = 1,
  TargetMacOption = 2,
  /** Flags, as the first 16 bits of the message's second word. */
  Router = 0x8000,
  SolicitedOverride = 0x6000,
  HopLimit = 255,
}

const ARP_REQUEST = 1;
const ARP_REPLY = 2;
const MIN_FRAME = { padTo: 60 };

export function readNeighbourMessage({ packet: packets }: Odp, packet: Packet): NeighbourMessage | undefined {
  const text = (field: string) => packets.getText(packet, field);
  const vlan = packets.get(packet, 'vlan.id');
  const opcode = packets.get(packet, 'arp.opcode');
  if (opcode === ARP_REQUEST || opcode === ARP_REPLY) {
    const [sender, wanted, senderMac] = ['arp.src.proto_ipv4', 'arp.dst.proto_ipv4', 'arp.src.hw_mac'].map(text);
    if (!sender || !wanted || !senderMac) return undefined;
    const isRequest = opcode === ARP_REQUEST;
    return { isRequest, target: parseIpv4(isRequest ? wanted : sender), senderIp: parseIpv4(sender), senderMac, vlan };
  }
  const type = packets.get(packet, 'icmpv6.type');
  if ((type !== Nd.Solicitation && type !== Nd.Advertisement) || !packets.parse(packet)) return undefined;
  const start = packets.l4Offset(packet);
  if (start === undefined || packets.len(packet) < start + Nd.Options) return undefined;
  const target = packets.toBytes(packet).slice(start + Nd.Target, start + Nd.Options);
  return {
    isRequest: type === Nd.Solicitation,
    target,
    senderIp: parseIpv6(text('ipv6.src')!),
    senderMac: text('eth.src')!,
    vlan,
  };
}

/** A host that checks whether its own address is free, or announces it, must get no answer. */
export function wantsAnswer({ isRequest, target, senderIp }: NeighbourMessage): boolean {
  return isRequest && senderIp.some((byte) => byte !== 0) && Buffer.compare(senderIp, target) !== 0;
}

function discovery(
  link: FrameBuilder,
  ends: { src: Uint8Array; dst: Uint8Array },
  type: Nd,
  flags: number,
  body: number[],
): Uint8Array {
  return link
    .ipv6({ ...ends, hopLimit: Nd.HopLimit })
    .icmpv6({ type, id: flags, seq: 0 })
    .payload(Uint8Array.from(body))
    .toBytes();
}

/** Says that the request's target is at `mac`. */
export function answerFrame(request: NeighbourMessage, mac: Uint8Array, isRouter: boolean): Uint8Array {
  const { target, senderIp, senderMac, vlan } = request;
  const untagged = buildFrame().eth({ src: mac, dst: senderMac });
  const link = vlan === undefined ? untagged : untagged.vlan({ id: vlan });
  const ends = { src: target, dst: senderIp };
  if (target.length === 4)
    return link.arp({ opcode: ARP_REPLY, srcMac: mac, dstMac: senderMac, ...ends }).toBytes(MIN_FRAME);
  const flags = Nd.SolicitedOverride | (isRouter ? Nd.Router : 0);
  return discovery(link, ends, Nd.Advertisement, flags, [...target, Nd.TargetMacOption, 1, ...mac]);
}

/** Asks who has `target`. Without an address of our own it asks from 0.0.0.0, or the link-local address of `mac`. */
export function requestFrame(target: Uint8Array, mac: Uint8Array, own: Uint8Array | undefined): Uint8Array {
  if (target.length === 4) {
    const link = buildFrame().eth({ src: mac, dst: 'ff:ff:ff:ff:ff:ff' });
    return link.arp({ srcMac: mac, src: own ?? '0.0.0.0', dst: target }).toBytes(MIN_FRAME);
  }
  const src = own ?? parseIpv6('fe80::ff:fe00:0');
  if (!own) src.set([mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]], 8);
  const group = parseIpv6('ff02::1:ff00:0');
  group.set(target.subarray(13), 13);
  const link = buildFrame().eth({ src: mac, dst: Uint8Array.of(0x33, 0x33, ...group.subarray(12)) });
  return discovery(link, { src, dst: group }, Nd.Solicitation, 0, [...target, Nd.SourceMacOption, 1, ...mac]);
}
