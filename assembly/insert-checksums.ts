// Checksum offload for whole bursts, in both directions. Sums are little-endian, which gives the same bytes (RFC 1071).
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

function fold(sum: u32): u32 {
  const once = (sum & 0xffff) + (sum >>> 16);
  return (once + (once >>> 16)) & 0xffff;
}

/** Replaces the checksum at `at`, given a sum that includes what is there now. */
function replaceChecksum(at: usize, sum: u32, zeroIsNone: bool): void {
  const checksum = fold(sum - load<u16>(at)) ^ 0xffff;
  store<u16>(at, checksum === 0 && zeroIsNone ? 0xffff : checksum);
}

/** The length of what IP carries in a plain frame; 0 if the frame is in pieces, or the transport header disagrees. */
function carriedLength(descriptor: usize, found: i32): i32 {
  if (found === 0 || load<i32>(descriptor, Field.Next * 4) !== 0) return 0;
  const data = load<u32>(descriptor, Field.Data * 4);
  const ip = data + (found & Packed.L3Mask);
  const length =
    found & Packed.IsIpv4 ? swap16(load<u16>(ip, Ip4.Length)) - Ip4.Size : swap16(load<u16>(ip, Ip6.PayloadLength));
  if (found & Packed.IsUdp)
    return swap16(load<u16>(data + (found >>> Packed.L4Shift), Udp.Length)) === length ? length : 0;
  return length >= Tcp.Size ? length : 0;
}

/** The two addresses lie right in front of the transport header, so one run sums them with it. */
function transportSum(ip: usize, l4: usize, carried: i32, found: i32): u32 {
  const addressed = inline.always(sumWords(ip + (found & Packed.IsIpv4 ? Ip4.Source : Ip6.Source), l4 + carried));
  return addressed + swap16(found & Packed.IsUdp ? IpProtocol.Udp : IpProtocol.Tcp) + swap16(carried);
}

/**
 * Inserts the chosen checksums in plain frames that are in one piece and share no bytes. It starts at position `from`
 * and returns that of the first other frame, which it leaves as it is.
 */
export function insertPlainChecksums(burst: usize, from: u32, count: u32, ipv4: bool, udp: bool, tcp: bool): u32 {
  for (let i = from; i < count; i++) {
    const descriptor = descriptorOf(load<i32>(burst + i * 4));
    const found = inline.always(plainHeaders(descriptor));
    const carried = inline.always(carriedLength(descriptor, found));
    const statedL3: i32 = load<u16>(descriptor, Field.L3AndL4 * 4);
    if (carried === 0 || load<i32>(descriptor, Field.State * 4) & State.Shared) return i;
    if (statedL3 !== Unset.Offset && statedL3 !== (found & Packed.L3Mask)) return i;
    const ip = load<u32>(descriptor, Field.Data * 4) + (found & Packed.L3Mask);
    const l4 = load<u32>(descriptor, Field.Data * 4) + (found >>> Packed.L4Shift);
    const isUdp = (found & Packed.IsUdp) !== 0;
    if (ipv4 && found & Packed.IsIpv4) replaceChecksum(ip + Ip4.Checksum, inline.always(sumWords(ip, l4)), false);
    if (isUdp ? !udp : !tcp) continue;
    const sum = inline.always(transportSum(ip, l4, carried, found));
    replaceChecksum(l4 + (isUdp ? Udp.Checksum : Tcp.Checksum), sum, isUdp);
  }
  return count;
}

/**
 * Verifies plain frames that are parsed, and adds `ipv4`, `udp` or `tcp` to their error flags; 0 skips that check.
 * It starts at position `from` and returns that of the first frame that it cannot find good.
 */
export function verifyPlainChecksums(burst: usize, from: u32, count: u32, ipv4: i32, udp: i32, tcp: i32): u32 {
  for (let i = from; i < count; i++) {
    const descriptor = descriptorOf(load<i32>(burst + i * 4));
    const found = inline.always(plainHeaders(descriptor));
    const carried = inline.always(carriedLength(descriptor, found));
    if (carried === 0 || load<i32>(descriptor, Field.State * 4) & State.HasTransmitOptions) return i;
    const ip = load<u32>(descriptor, Field.Data * 4) + (found & Packed.L3Mask);
    const l4 = load<u32>(descriptor, Field.Data * 4) + (found >>> Packed.L4Shift);
    const l3Done = found & Packed.IsIpv4 ? ipv4 : 0;
    const l4Done = found & Packed.IsUdp ? udp : tcp;
    if (l3Done !== 0 && fold(inline.always(sumWords(ip, l4))) !== 0xffff) return i;
    if (l4Done !== 0 && found & Packed.IsUdp && load<u16>(l4, Udp.Checksum) === 0) return i;
    if (l4Done !== 0 && fold(inline.always(transportSum(ip, l4, carried, found))) !== 0xffff) return i;
    store<i32>(descriptor, load<i32>(descriptor, Field.ErrorsAndL2 * 4) | l3Done | l4Done, Field.ErrorsAndL2 * 4);
  }
  return count;
}
