// Kernel source: how the built-in kernels find a frame's headers.
import { Eth, EtherType, Ip4, Ip6, IpProtocol } from '../../proto/wire.js';
import type { Bytes } from '../compiler/language.js';

function isVlanTag(type: number): boolean {
  return type === EtherType.Vlan || type === EtherType.ServiceVlan || type === EtherType.LegacyQinq;
}

/** Where the header after Ethernet and its VLAN tags starts. Its EtherType is the two bytes before. */
export function networkOffset(frame: Bytes): number {
  let l3 = Eth.Size;
  while (l3 + Eth.TagSize <= frame.length && isVlanTag(frame.load16be(l3 - 2))) l3 += Eth.TagSize;
  return l3;
}

/** The size of the IPv4 header at `l3`, or 0 unless a whole one is there. */
export function ipv4HeaderSize(frame: Bytes, l3: number): number {
  if (frame.load16be(l3 - 2) !== EtherType.Ipv4 || l3 + Ip4.Size > frame.length) return 0;
  const first = frame.load8(l3);
  const size = (first & 15) * 4;
  return first >>> 4 === 4 && size >= Ip4.Size && l3 + size <= frame.length ? size : 0;
}

export function hasIpv6Header(frame: Bytes, l3: number): boolean {
  return frame.load16be(l3 - 2) === EtherType.Ipv6 && l3 + Ip6.Size <= frame.length && frame.load8(l3) >>> 4 === 6;
}

/** Where the IPv4 packet ends by its own account. Segmentation offload leaves a length of 0: the frame's end. */
export function ipv4End(frame: Bytes, l3: number): number {
  const length = frame.load16be(l3 + Ip4.Length);
  return length === 0 ? frame.length : l3 + length;
}

export function ipv6End(frame: Bytes, l3: number): number {
  const length = frame.load16be(l3 + Ip6.PayloadLength);
  return length === 0 && frame.load8(l3 + Ip6.Next) !== IpProtocol.NoNext ? frame.length : l3 + Ip6.Size + length;
}

/** The size of the IPv6 extension header at `at`, which is not a fragment header. */
export function extensionSize(frame: Bytes, at: number): number {
  return (frame.load8(at + 1) + 1) * 8;
}
