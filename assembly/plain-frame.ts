// The commonest frames: UDP or TCP, whole and well formed, with at most one tag and no IP options or extension headers.
import { Field } from '../src/pools/layout';
import { Eth, EtherType, Ip4, Ip6, IpProtocol, Tcp, Udp } from '../src/proto/wire';

/** How `plainHeaders` packs its result. */
export const enum Packed {
  L3Mask = 0xff,
  L4Shift = 16,
  IsIpv4 = 1 << 8,
  IsUdp = 1 << 9,
}

export function swap16(word: i32): i32 {
  return ((word & 0xff) << 8) | (word >>> 8);
}

/** Where the headers of such a frame lie, which is within its first segment; 0 for any other frame. */
export function plainHeaders(descriptor: usize): i32 {
  const data = load<u32>(descriptor, Field.Data * 4);
  const segLen = load<i32>(descriptor, Field.SegLen * 4);
  if (segLen < Eth.Size + Ip4.Size + Udp.Size || load<i32>(descriptor, Field.Snapped * 4) !== 0) return 0;
  const l3 = load<u16>(data, Eth.Type) === swap16(EtherType.Vlan) ? Eth.Size + Eth.TagSize : Eth.Size;
  const ip = data + l3;
  const room = load<i32>(descriptor, Field.Len * 4) - l3;
  const type: i32 = load<u16>(ip - 2);
  let found: i32, l4: i32, protocol: i32;
  if (type === swap16(EtherType.Ipv4)) {
    const length = swap16(load<u16>(ip, Ip4.Length));
    if (load<u8>(ip) !== 0x45 || length < Ip4.Size || length > room) return 0;
    if (load<u16>(ip, Ip4.Fragment) & swap16(Ip4.MoreFragments | Ip4.FragmentOffset)) return 0;
    found = l3 | Packed.IsIpv4;
    l4 = l3 + Ip4.Size;
    protocol = load<u8>(ip, Ip4.Protocol);
  } else {
    const length = swap16(load<u16>(ip, Ip6.PayloadLength));
    if (type !== swap16(EtherType.Ipv6) || load<u8>(ip) >> 4 !== 6 || length === 0 || Ip6.Size + length > room)
      return 0;
    found = l3;
    l4 = l3 + Ip6.Size;
    protocol = load<u8>(ip, Ip6.Next);
  }
  found |= l4 << Packed.L4Shift;
  if (protocol === IpProtocol.Udp) {
    return l4 + Udp.Size <= segLen && swap16(load<u16>(data + l4, Udp.Length)) >= Udp.Size ? found | Packed.IsUdp : 0;
  }
  const isTcp = protocol === IpProtocol.Tcp && l4 + Tcp.Size <= segLen;
  return isTcp && (load<u8>(data + l4, Tcp.DataOffset) >> 4) * 4 >= Tcp.Size ? found : 0;
}
