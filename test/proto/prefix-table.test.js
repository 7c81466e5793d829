import test from 'ava';
import { Random } from '../../dist/base/random.js';
import { parsePrefix, PrefixTable, PrefixTableBuilder } from '../../dist/proto/prefix-table.js';

const asNumber = (address) => BigInt(`0x${Buffer.from(address).toString('hex')}`);

const agreesWithSearch = test.macro((t, size, count) => {
  const random = new Random(size * count);
  const base = random.fill(new Uint8Array(size));
  // Addresses share a start of random length, so that prefixes nest.
  const address = () => base.map((byte, i) => (i < random.below(size * 2) ? byte : random.u32()));
  const prefixes = Array.from({ length: count }, () => ({
    address: address(),
    length: 3 + random.below(size * 8 - 2),
  }));
  const builder = new PrefixTableBuilder();
  prefixes.forEach((prefix, value) => builder.add(prefix, value));
  const table = new PrefixTable(builder.build());
  const routes = prefixes.map(({ address, length }) => ({ number: asNumber(address), length }));
  for (let i = 0; i < 300; i++) {
    const wanted = i % 2 ? address() : random.fill(new Uint8Array(size));
    const number = asNumber(wanted);
    let best = -1;
    routes.forEach((route, value) => {
      const covers = (route.number ^ number) >> BigInt(size * 8 - route.length) === 0n;
      if (covers && route.length >= (routes[best]?.length ?? 0)) best = value;
    });
    t.is(table.lookup(wanted), best);
    if (size !== 4) continue;
    const batch = Int32Array.of(Number(number));
    table.lookupIpv4(batch, 1);
    t.is(batch[0], best);
  }
});
test('a small IPv4 table agrees with a linear search', agreesWithSearch, 4, 200);
test('a large IPv4 table agrees with a linear search', agreesWithSearch, 4, 9000);
test('an IPv6 table agrees with a linear search', agreesWithSearch, 16, 500);

test('prefixes are read in both families, and a bad length is named', (t) => {
  t.deepEqual(parsePrefix('192.0.2.1'), { address: Uint8Array.of(192, 0, 2, 1), length: 32 });
  t.is(parsePrefix('2001:DB8::/32').address[3], 0xb8);
  t.throws(() => parsePrefix('10.0.0.0/33'), { message: /from 0 to 32, got "33"/ });
});
