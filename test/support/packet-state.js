// Everything that can be observed of a packet, for tests that compare it before and after a call.

export const FLAGS = [
  ...['l2', 'l3', 'l4', 'eth', 'ethBcast', 'ethMcast', 'jumbo', 'vlan', 'vlanQinq', 'arp', 'ipv4', 'ipv6'],
  ...['ipBcast', 'ipMcast', 'ipfrag', 'ipopt', 'ipsec', 'udp', 'tcp', 'sctp', 'icmp'],
];
export const ERROR_FLAGS = ['error', 'l2Error', 'l3Error', 'l4Error'];
const ALL_FLAGS = [...FLAGS, ...ERROR_FLAGS];

/** Bytes that differ for each `seed`, and repeat with no period that a segment's length could hide. */
export function pattern(length, seed = 0) {
  const bytes = new Uint8Array(length);
  for (let i = 0; i < length; i++) bytes[i] = Math.imul(i + 1 + seed * 7919, 0x9e3779b1) >>> 24;
  return bytes;
}

export const sameBytes = (actual, expected) => Buffer.compare(actual, expected) === 0;

export const segmentLengths = (packets, packet) => packets.segments(packet).map((segment) => segment.length);

export function metadataOf(packets, packet) {
  let flags = 0;
  for (let i = 0; i < ALL_FLAGS.length; i++) flags |= packets.has(packet, ALL_FLAGS[i]) << i;
  return {
    flags,
    input: packets.inputIndex(packet),
    userValue: packets.userValue(packet),
    userFlag: packets.userFlag(packet),
    l2Offset: packets.l2Offset(packet),
    l3Offset: packets.l3Offset(packet),
    l4Offset: packets.l4Offset(packet),
    payloadOffset: packets.payloadOffset(packet),
    l2Type: packets.l2Type(packet),
    l3Type: packets.l3Type(packet),
    l4Type: packets.l4Type(packet),
    l3Checksum: packets.l3ChecksumStatus(packet),
    l4Checksum: packets.l4ChecksumStatus(packet),
    flowHash: packets.flowHash(packet),
    timestamp: packets.timestamp(packet),
    color: packets.color(packet),
    dropEligible: packets.dropEligible(packet),
    shaperLenAdjust: packets.shaperLenAdjust(packet),
    mark: packets.mark(packet),
    lso: packets.hasLsoRequest(packet),
    agingNs: packets.agingNs(packet),
    completion: packets.hasCompletionRequest(packet),
    dontFree: packets.dontFree(packet),
    protoStats: packets.protoStats(packet),
  };
}

export const DEFAULT_METADATA = {
  flags: 0,
  input: undefined,
  userValue: 0,
  userFlag: false,
  l2Offset: undefined,
  l3Offset: undefined,
  l4Offset: undefined,
  payloadOffset: undefined,
  l2Type: undefined,
  l3Type: undefined,
  l4Type: undefined,
  l3Checksum: 'unknown',
  l4Checksum: 'unknown',
  flowHash: undefined,
  timestamp: undefined,
  color: 'green',
  dropEligible: true,
  shaperLenAdjust: 0,
  mark: 0,
  lso: false,
  agingNs: 0,
  completion: false,
  dontFree: false,
  protoStats: undefined,
};

/** Moves all that can be set away from its default, in a way that depends on `seed`. */
export function fillMetadata(packets, packet, seed) {
  const len = packets.len(packet);
  for (let i = 0; i < FLAGS.length; i++) if ((seed + i) % 5 !== 0) packets.setHas(packet, FLAGS[i], true);
  packets.userArea(packet).fill(seed);
  packets.setInputIndex(packet, seed % 64);
  packets.setUserValue(packet, seed + 0.5);
  packets.setUserFlag(packet, true);
  packets.setL2Offset(packet, seed % len);
  packets.setL3Offset(packet, (seed + 1) % len);
  packets.setL4Offset(packet, (seed + 2) % len);
  packets.setPayloadOffset(packet, (seed + 3) % len);
  packets.setFlowHash(packet, seed);
  packets.setTimestamp(packet, 1_000_000_007n);
  packets.setColor(packet, seed % 2 ? 'yellow' : 'red');
  packets.setDropEligible(packet, false);
  packets.setShaperLenAdjust(packet, -1 - (seed % 128));
  packets.setAgingNs(packet, seed + 1);
  packets.requestCompletion(packet, seed % 1000);
  packets.setDontFree(packet, true);
}
