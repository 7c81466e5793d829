import { Field } from '../src/pools/layout';
import { Eth, EtherType, Ip4, Ip6, IpProtocol, Tcp, Udp } from '../src/proto/wire';
import { descriptorOf } from './descriptor';

const FIRST_MULTICAST_BYTE = 224;
const IPSEC_PORT = 4500;

function read16(at: usize): i32 {
  return ((load<u8>(at) as i32) << 8) | load<u8>(at, 1);
}

/** Whether an IPv4 header with `room` bytes from its start to the frame's end has nothing for the parser to flag. */
function isPlainIpv4(at: usize, room: i32): bool {
  const length = read16(at + Ip4.Length);
  if (load<u8>(at) !== 0x45 || length < Ip4.Size || length > room) return false;
  if (read16(at + Ip4.Fragment) & (Ip4.MoreFragments | Ip4.FragmentOffset)) return false;
  return (load<u8>(at, Ip4.Destination) as i32) < FIRST_MULTICAST_BYTE;
}

function isPlainIpv6(at: usize, room: i32): bool {
  const length = read16(at + Ip6.PayloadLength);
  return load<u8>(at) >> 4 === 6 && length !== 0 && Ip6.Size + length <= room && load<u8>(at, Ip6.Destination) !== 0xff;
}

/**
 * Records what the parser would of unicast UDP and TCP frames that have at most one tag and nothing unusual. It starts
 * at position `from` and returns that of the first other frame. The last five parameters are the flags to set.
 */
export function parsePlainPackets(
  burst: usize,
  from: u32,
  count: u32,
  ipv4: i32,
  ipv6: i32,
  udp: i32,
  tcp: i32,
  vlan: i32,
): u32 {
  for (let i = from; i < count; i++) {
    const descriptor = descriptorOf(load<i32>(burst + i * 4));
    const data = load<u32>(descriptor, Field.Data * 4);
    const len = load<i32>(descriptor, Field.Len * 4);
    const segLen = load<i32>(descriptor, Field.SegLen * 4);
    if (len > Eth.MaxFrame || segLen < Eth.Size + Ip4.Size + Udp.Size) return i;
    if ((load<i32>(descriptor, Field.Snapped * 4) | (load<u8>(data) & 1)) !== 0) return i;
    const isTagged = read16(data + Eth.Type) === EtherType.Vlan;
    const l3 = isTagged ? Eth.Size + Eth.TagSize : Eth.Size;
    const type = read16(data + l3 - 2);
    const isIpv4 = type === EtherType.Ipv4;
    const l4 = l3 + (isIpv4 ? Ip4.Size : Ip6.Size);
    if (l4 + Udp.Size > segLen) return i;
    if (isIpv4 ? !isPlainIpv4(data + l3, len - l3) : type !== EtherType.Ipv6 || !isPlainIpv6(data + l3, len - l3))
      return i;
    const protocol: i32 = load<u8>(data + l3 + (isIpv4 ? Ip4.Protocol : Ip6.Next));
    if (protocol === IpProtocol.Udp) {
      if (read16(data + l4 + Udp.Length) < Udp.Size || read16(data + l4 + 2) === IPSEC_PORT) return i;
    } else if (protocol !== IpProtocol.Tcp || l4 + Tcp.Size > segLen || load<u8>(data + l4, Tcp.DataOffset) < 0x50) {
      return i;
    }
    const flags = (isIpv4 ? ipv4 : ipv6) | (protocol === IpProtocol.Udp ? udp : tcp) | (isTagged ? vlan : 0);
    store<i32>(descriptor, flags, Field.Flags * 4);
    store<i32>(descriptor, 0, Field.ErrorsAndL2 * 4);
    store<i32>(descriptor, l3 | (l4 << 16), Field.L3AndL4 * 4);
  }
  return count;
}
