import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buildFrame, writeCapture } from 'odp-emu';
import { execute, odpEmu } from '../harness.js';

const TTL = 22;
const PAYLOAD = 42;
const TSHARK_FIELDS = ['eth.src', 'eth.dst', 'ip.src', 'ip.dst', 'ip.ttl', 'udp.srcport', 'udp.dstport'];

/** Frames that differ in a serial number alone, which is as little as alignment can have to go on. */
function* serialFrames(
  count,
  builder = buildFrame().ipv4().udp({ srcPort: 40000, dstPort: 9, checksum: 0 }).payload(18),
) {
  const frame = Buffer.from(builder.toBytes());
  for (let serial = 0; serial < count; serial++) {
    frame.writeUInt32BE(serial, PAYLOAD);
    yield frame;
  }
}

const withOtherTtl = (frame) => frame.with(TTL, 1);

/** Each gives the actual capture of `count` packets. */
const ACTUAL = {
  *'100 differences'(count) {
    let index = 0;
    for (const frame of serialFrames(count)) {
      const edit = ++index % (count / 100) === 0 ? (index / (count / 100)) % 3 : -1;
      if (edit === 1) yield frame;
      if (edit !== 0) yield edit === 2 ? withOtherTtl(frame) : frame;
    }
  },
  *'all changed, 1% lost'(count) {
    let index = 0;
    for (const frame of serialFrames(count)) if (++index % 100 !== 0) yield withOtherTtl(frame);
  },
  'nothing matches': (count) =>
    serialFrames(
      count,
      buildFrame().eth({ src: '02:00:00:00:09:09' }).ipv6().tcp({ srcPort: 1, dstPort: 2 }).payload(9),
    ),
};

export default async function diff(bench) {
  const capture = (name, count, frames) => {
    const path = join(bench.folder, `${name}-${count}.pcap`);
    if (!existsSync(path)) writeCapture(path, frames(count));
    return path;
  };
  const expected = (count) => capture('expected', count, serialFrames);
  const command = (kind, count) => [...odpEmu, 'diff', '--json', expected(count), capture(kind, count, ACTUAL[kind])];
  const seconds = async (line) => (await execute(line, { anyStatus: true, stdio: 'ignore' })).seconds;

  const tshark = () =>
    seconds(['tshark', '-n', '-r', expected(1e6), '-T', 'fields', ...TSHARK_FIELDS.flatMap((name) => ['-e', name])]);
  await bench.compare({
    work: 'diff of 1 M packets against tshark',
    unit: 's',
    ours: () => seconds(command('100 differences', 1e6)),
    peers: [{ name: 'tshark -T fields, of one file', needs: 'tshark', measure: tshark, reach: 10 }],
  });
  for (const kind of Object.keys(ACTUAL)) {
    await bench.compare({
      work: `diff of 1 M packets, ${kind}`,
      unit: 's',
      ours: () => seconds(command(kind, 1e6)),
      peers: [{ name: 'a tenth of the packets', measure: () => seconds(command(kind, 1e5)), reach: 0.1 }],
    });
    await bench.compare({
      work: `peak memory, diff of 1 M packets, ${kind}`,
      unit: 'MiB',
      ours: () => bench.peakMemory(command(kind, 1e6)),
    });
  }
}
