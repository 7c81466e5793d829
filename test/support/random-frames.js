import { Random } from '../../dist/base/random.js';
import { buildFrame } from '../../dist/proto/index.js';

/** Seeded frames of many shapes. About a third are then damaged or cut short. */
export function randomFrames(seed, count, longestPayload = 1400) {
  const random = new Random(seed);
  const pick = (...choices) => choices[random.below(choices.length)];
  const bytes = (length) => random.fill(new Uint8Array(length));
  const ipv4 = (frame) => {
    const options = pick(
      undefined,
      undefined,
      undefined,
      Uint8Array.of(1, 1, 1, 0),
      Uint8Array.of(1, 131, 7, 4, 9, 9, 9, 9),
    );
    return frame.ipv4({ dst: [pick(10, 172, 192), random.below(4), ...bytes(2)].join('.'), options });
  };
  const network = [
    ipv4,
    ipv4,
    ipv4,
    (it) => it.ipv6(),
    (it) => it.ipv6().ipv6Extension(pick('hopByHop', 'destination')),
  ];
  return Array.from({ length: count }, () => {
    let builder = buildFrame().eth();
    for (let tags = pick(0, 0, 0, 1, 2); tags > 0; tags--) builder = builder.vlan({ id: random.below(4096) });
    builder = pick(...network)(builder)[pick('udp', 'udp', 'tcp', 'tcp', 'icmp', 'icmpv6')]();
    const frame = Buffer.from(
      builder.payload(bytes(random.below(pick(4, 64, longestPayload)))).toBytes({ padTo: pick(0, 60) }),
    );
    const harm = random.below(9);
    if (harm < 2) frame[random.below(harm === 0 ? frame.length : Math.min(frame.length, 60))] ^= 1 << random.below(8);
    return harm === 2 ? frame.subarray(0, 1 + random.below(Math.min(frame.length, 80))) : frame;
  });
}
