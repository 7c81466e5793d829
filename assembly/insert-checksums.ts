import { Field, State, Unset } from '../src/pools/layout';
import { Ip4, Ip6, IpProtocol, Tcp, Udp } from '../src/proto/wire';
import { descriptorOf } from './descriptor';
import { Packed, plainHeaders, swap16 } from './plain-frame';

/** The plain sum of the little-endian 16-bit words in at most 64 KiB. */
function sumWords(start: usize, end: usize): u32 {
  let lanes = i32x4.splat(0);
  let at = start;
  for (; at + 16 <= end; at += 16) lanes = i32x4.add(lanes, i32x4.extadd_pairwise_i16x8_u(v128.load(at)));
  let sum: u32 = i32x4.extract_lane(lanes, 0) + i32x4.extract_lane(lanes, 1);
  sum += i32x4.extract_lane(lanes, 2) + i32x4.extract_lane(lanes, 3);
  for (; at + 2 <= end; at += 2) sum += load<u16>(at);
  return at < end ? sum + load<u8>(at) : sum;
}

/** The checksum for the field at `at`, given a sum that includes what the field holds now. */
function checksumFor(at: usize, sum: u32): u32 {
  const others = sum - load<u16>(at);
  const folded = (others & 0xffff) + (others >>> 16);
  return ~(folded + (folded >>> 16)) & 0xffff;
}

/**
 * Inserts the chosen checksums in plain frames that are in one piece and share no bytes. It starts at position `from`
 * and returns that of the first other frame, which it leaves as it is.
 */
export function insertPlainChecksums(burst: usize, from: u32, count: u32, ipv4: bool, udp: bool, tcp: bool): u32 {
  for (let i = from; i < count; i++) {
    const descriptor = descriptorOf(load<i32>(burst + i * 4));
    const found = inline.always(plainHeaders(descriptor));
    const statedL3: i32 = load<u16>(descriptor, Field.L3AndL4 * 4);
    if (found === 0 || (statedL3 !== Unset.Offset && statedL3 !== (found & Packed.L3Mask))) return i;
    if (load<i32>(descriptor, Field.Next * 4) | (load<i32>(descriptor, Field.State * 4) & State.Shared)) return i;
    const data = load<u32>(descriptor, Field.Data * 4);
    const ip = data + (found & Packed.L3Mask);
    const l4 = data + (found >>> Packed.L4Shift);
    const isIpv4 = (found & Packed.IsIpv4) !== 0;
    const isUdp = (found & Packed.IsUdp) !== 0;
    const carried = isIpv4 ? swap16(load<u16>(ip, Ip4.Length)) - Ip4.Size : swap16(load<u16>(ip, Ip6.PayloadLength));
    if (isUdp ? swap16(load<u16>(l4, Udp.Length)) !== carried : carried < Tcp.Size) return i;
    if (isIpv4 && ipv4) store<u16>(ip, checksumFor(ip + Ip4.Checksum, inline.always(sumWords(ip, l4))), Ip4.Checksum);
    if (isUdp ? !udp : !tcp) continue;
    // The two addresses lie right in front of the transport header, so one run sums them with it.
    const addressed = inline.always(sumWords(ip + (isIpv4 ? Ip4.Source : Ip6.Source), l4 + carried));
    const field = l4 + (isUdp ? Udp.Checksum : Tcp.Checksum);
    const checksum = checksumFor(field, addressed + swap16(isUdp ? IpProtocol.Udp : IpProtocol.Tcp) + swap16(carried));
    store<u16>(field, checksum === 0 && isUdp ? 0xffff : checksum);
  }
  return count;
}
