// What the card is measured on: frames, a frame that must be dropped, and the same work as a stage on the CPU.
import { buildFrame, loadStage } from 'odp-emu';
import { Random } from '../../dist/base/random.js';

const UDP_HEADERS = 42;
const VERIFY = { checksums: { ipv4: true, udp: true } };
const random = new Random(1);
const randomBytes = (length) => random.fill(new Uint8Array(length));
const patterns = Array.from({ length: 1000 }, () => randomBytes(6 + random.below(11)));

/** The IPv4 id is the frame's number. */
function udpFrame(number, length) {
  return buildFrame()
    .ipv4({ id: number & 0xffff })
    .udp()
    .payload(randomBytes(length - UDP_HEADERS))
    .toBytes();
}

function dropping(isBad) {
  return {
    process(burst, count, context) {
      for (let i = 0; i < count; i++) if (isBad(burst.get(i))) context.drop(burst.get(i), 'bad');
    },
  };
}

/** As in the kernel, a filter on each pair of bytes comes first. Here it leads to a list of patterns, counted from 1. */
const firstEndingWith = new Uint16Array(1 << 16);
const nextPattern = new Uint16Array(1 + patterns.length);
patterns.forEach((pattern, i) => {
  const pair = (pattern.at(-2) << 8) | pattern.at(-1);
  nextPattern[i + 1] = firstEndingWith[pair];
  firstEndingWith[pair] = i + 1;
});

function endsAt(bytes, start, last, pattern) {
  let back = 2;
  while (back < pattern.length && bytes[last - back] === pattern[pattern.length - 1 - back]) back++;
  return back === pattern.length && last - back + 1 >= start;
}

function search(bytes, start) {
  const { length } = bytes;
  for (let at = start, pair = 0; at < length; at++) {
    pair = ((pair << 8) | bytes[at]) & 0xffff;
    for (let i = firstEndingWith[pair]; i !== 0; i = nextPattern[i]) if (endsAt(bytes, start, at, patterns[i - 1])) return true;
  }
  return false;
}

export const WORKLOADS = {
  macswap: {
    kernel: 'macswap',
    frameBytes: 60,
    cpuStage: (odp) => loadStage(odp, 'macswap'),
    afterPasses: (frame, passes) =>
      passes % 2 ? Uint8Array.of(...frame.slice(6, 12), ...frame.slice(0, 6), ...frame.slice(12)) : frame,
  },
  checksum: {
    kernel: 'checksum',
    frameBytes: 1514,
    spoil: (frame) => (frame[UDP_HEADERS + random.below(frame.length - UDP_HEADERS)] ^= 1),
    cpuStage: (odp) => dropping((packet) => !odp.packet.parse(packet, VERIFY)),
  },
  match: {
    kernel: `match=${patterns.map((pattern) => `|${Buffer.from(pattern).toString('hex')}|`)}`,
    frameBytes: 1514,
    spoil: (frame) => frame.set(patterns[random.below(patterns.length)], UDP_HEADERS + random.below(1400)),
    cpuStage: (odp) => dropping((packet) => search(odp.packet.data(packet), UDP_HEADERS)),
  },
};

export function framesFor({ frameBytes }, count) {
  return Array.from({ length: count }, (_, number) => udpFrame(number, frameBytes));
}
