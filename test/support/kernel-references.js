// What each built-in kernel does, written for the CPU from the RFCs, and sharing no code with src/.
// Each takes a Buffer that it may change, and returns 'pass', 'drop' or a port.

const VLAN_TYPES = [0x8100, 0x88a8, 0x9100];
const [ICMP, TCP, UDP, ICMPV6] = [1, 6, 17, 58];

export function macswap(frame) {
  if (frame.length >= 14) Buffer.concat([frame.subarray(6, 12), frame.subarray(0, 6)]).copy(frame);
  return 'pass';
}

/** The bytes after Ethernet and its tags, and the IP version if they start with a whole header. */
function network(frame) {
  let rest = frame.subarray(12);
  while (rest.length >= 6 && VLAN_TYPES.includes(rest.readUInt16BE(0))) rest = rest.subarray(4);
  const type = rest.readUInt16BE(0);
  const ip = rest.subarray(2);
  const ipv4Size = (ip[0] & 15) * 4;
  if (type === 0x0800 && ip[0] >> 4 === 4 && ipv4Size >= 20 && ipv4Size <= ip.length) {
    return { ip, version: 4, headerSize: ipv4Size, total: ip.readUInt16BE(2) || ip.length, protocol: ip[9] };
  }
  if (type !== 0x86dd || ip[0] >> 4 !== 6 || ip.length < 40) return { ip };
  const total = ip.readUInt16BE(4) === 0 && ip[6] !== 59 ? ip.length : 40 + ip.readUInt16BE(4);
  return { ip, version: 6, headerSize: 40, total, protocol: ip[6] };
}

function sumsToOnes(bytes, extra = 0) {
  const total = bytes.reduce((sum, byte, i) => sum + (i % 2 ? byte : 256 * byte), extra);
  return total > 0 && total % 0xffff === 0;
}

function isSourceRouted(options) {
  if (options.length < 2 || options[0] === 0) return false;
  if (options[0] === 131 || options[0] === 137) return true;
  const size = options[0] === 1 ? 1 : options[1];
  return size > 0 && isSourceRouted(options.subarray(size));
}

function isSegmentGood(segment, protocol, addresses) {
  const withPseudoHeader = (bytes) => sumsToOnes(Buffer.concat([addresses, bytes]), protocol + bytes.length);
  const overIpv4 = addresses.length === 8;
  if (protocol === TCP) return segment.length >= 20 && withPseudoHeader(segment);
  if (protocol === ICMP && overIpv4) return segment.length >= 4 && sumsToOnes(segment);
  if (protocol === ICMPV6 && !overIpv4) return segment.length >= 4 && withPseudoHeader(segment);
  if (protocol !== UDP) return true;
  if (segment.length < 8 || segment.readUInt16BE(4) < 8) return false;
  return segment.readUInt16BE(6) === 0 ? overIpv4 : withPseudoHeader(segment.subarray(0, segment.readUInt16BE(4)));
}

function hasGoodChecksums(frame) {
  const { ip, version, headerSize, total, protocol } = network(frame);
  if (version === 4 && !sumsToOnes(ip.subarray(0, headerSize))) return false;
  if (!version || total < headerSize || total > ip.length) return true;
  const body = ip.subarray(headerSize, total);
  if (version === 4) {
    const unverifiable = ip.readUInt16BE(6) & 0x3fff || isSourceRouted(ip.subarray(20, headerSize));
    return Boolean(unverifiable) || isSegmentGood(body, protocol, ip.subarray(12, 20));
  }
  if (protocol !== 0) return isSegmentGood(body, protocol, ip.subarray(8, 40));
  const skipped = 8 * (body[1] + 1);
  return !(skipped <= body.length) || isSegmentGood(body.subarray(skipped), body[0], ip.subarray(8, 40));
}

export const checksum = (frame) => (frame.length < 14 || hasGoodChecksums(frame) ? 'pass' : 'drop');

/** `routes` are `{ address, length, port }`, with the address as a number. Of two alike, the later counts. */
export const route = (routes) => (frame) => {
  const { ip, version } = frame.length < 14 ? {} : network(frame);
  if (version !== 4) return 'pass';
  const prefix = (address, length) => Math.floor(address / 2 ** (32 - length));
  const fitting = routes.filter(
    ({ address, length }) => prefix(address, length) === prefix(ip.readUInt32BE(16), length),
  );
  return fitting.sort((first, second) => first.length - second.length).at(-1)?.port ?? 'drop';
};

export function payloadOf(frame) {
  const { ip, version, headerSize, total, protocol: first } = network(frame);
  if (!version) return ip;
  let body = ip.subarray(headerSize, total < headerSize ? ip.length : total);
  let protocol = first;
  if (version === 4 && ip.readUInt16BE(6) & 0x1fff) return body;
  while (version === 6 && [0, 43, 60].includes(protocol) && 8 * (body[1] + 1) <= body.length) {
    [protocol, body] = [body[0], body.subarray(8 * (body[1] + 1))];
  }
  const size = { [UDP]: 8, [TCP]: body[12] >> 4 >= 5 ? 4 * (body[12] >> 4) : 0 }[protocol] ?? 0;
  return size <= body.length ? body.subarray(size) : body;
}

export const match = (patterns) => (frame) => {
  const payload = frame.length < 14 ? Buffer.alloc(0) : payloadOf(frame);
  return patterns.some((pattern) => payload.includes(pattern)) ? 'drop' : 'pass';
};
