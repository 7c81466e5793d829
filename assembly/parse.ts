import { Field } from '../src/pools/layout';
import { Eth, Ip4, Ip6 } from '../src/proto/wire';
import { descriptorOf } from './descriptor';
import { Packed, plainHeaders, swap16 } from './plain-frame';

const FIRST_MULTICAST_BYTE = 224;
const IPSEC_PORT = 4500;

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
    const found = inline.always(plainHeaders(descriptor));
    const data = load<u32>(descriptor, Field.Data * 4);
    if (found === 0 || load<u8>(data) & 1 || load<i32>(descriptor, Field.Len * 4) > Eth.MaxFrame) return i;
    const l3 = found & Packed.L3Mask;
    const l4 = found >>> Packed.L4Shift;
    if (found & Packed.IsIpv4) {
      if (load<u8>(data + l3, Ip4.Destination) >= (FIRST_MULTICAST_BYTE as u8)) return i;
    } else if (load<u8>(data + l3, Ip6.Destination) === 0xff) {
      return i;
    }
    if (found & Packed.IsUdp && load<u16>(data + l4, 2) === swap16(IPSEC_PORT)) return i;
    const flags =
      (found & Packed.IsIpv4 ? ipv4 : ipv6) | (found & Packed.IsUdp ? udp : tcp) | (l3 > Eth.Size ? vlan : 0);
    store<i32>(descriptor, flags, Field.Flags * 4);
    store<i32>(descriptor, 0, Field.ErrorsAndL2 * 4);
    store<i32>(descriptor, l3 | (l4 << 16), Field.L3AndL4 * 4);
  }
  return count;
}
