import test from 'ava';
import { buildFrame, Frame, parseIpv6 } from 'odp-emu';
import { hasTshark, scratchCapture, tsharkFields } from '../support/captures.js';

const FINAL = '2001:db8::1234:5678';
const NEXT_HOP = '2001:db8::1234:5601';
const RPL = 3;
const EXPERIMENTAL = 253;
const checksum = new Frame(buildFrame().ipv6({ dst: FINAL }).udp().payload(5).toBytes()).get('udp.checksum');

/** On its way to `FINAL`, whose first `elided` bytes the route leaves out. */
function routed(type, elided, udp = { checksum }) {
  const route = Uint8Array.of(type, 1, elided, (elided % 8) << 4, 0, 0, ...parseIpv6(FINAL).subarray(elided));
  const padded = Buffer.concat([route], route.length + (elided % 8));
  return new Frame(buildFrame().ipv6({ dst: NEXT_HOP }).ipv6Extension('routing', padded).udp(udp).payload(5).toBytes());
}

test('a checksum under an RPL route covers the final destination, however much of it is elided', (t) => {
  const frames = Array.from({ length: 16 }, (_, elided) => routed(RPL, elided, { checksum: 0xbad }));
  for (const frame of frames) {
    t.is(frame.fixChecksums(), 1);
    t.is(frame.get('udp.checksum'), checksum);
    frame.set('ipv6.dst', '2001:db9::7');
    t.is(frame.get('udp.checksum.status'), 1);
  }
  if (!hasTshark) return;
  const sound = Array.from({ length: 16 }, (_, elided) => routed(RPL, elided).bytes);
  t.deepEqual(tsharkFields(scratchCapture(t, sound), 'ipv6.routing.rpl.full_address'), Array(16).fill([FINAL]));
});

test('a checksum under a route of unknown type is unverified, and is left alone', (t) => {
  const frame = routed(EXPERIMENTAL, 0);
  t.is(frame.get('udp.checksum.status'), 2);
  t.is(frame.fixChecksums(), 0);
  t.is(routed(EXPERIMENTAL, 0, { checksum: 0 }).fixChecksums(), 0);
});
