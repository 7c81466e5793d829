// ODP's pktio cases once more, on two TAP ports that the kernel joins as a cable would.
import { join } from 'node:path';
import test from 'ava';
import { Namespace, networkTests } from '../support/network.js';

const root = join(import.meta.dirname, '../..');

async function joinedTaps(t) {
  const namespace = await Namespace.create(t);
  await namespace.run(['sh', '-c', 'echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6']);
  for (const tap of ['left', 'right']) {
    await namespace.ip(`tuntap add ${tap} mode tap`);
    await namespace.ip(`link set dev ${tap} up`);
  }
  for (const [from, to] of [
    ['left', 'right'],
    ['right', 'left'],
  ]) {
    const redirect = `tc filter add dev ${from} ingress u32 match u32 0 0 action mirred egress redirect dev ${to}`;
    const { status, stderr } = await namespace.run(['sh', '-c', `tc qdisc add dev ${from} ingress && ${redirect}`]);
    t.is(status, 0, stderr);
  }
  return namespace;
}

for (const part of ['setup', 'traffic', 'offloads']) {
  networkTests(test)(`the pktio ${part} cases pass on a pair of TAP ports`, async (t) => {
    const namespace = await joinedTaps(t);
    const ava = [process.execPath, join(root, 'node_modules/.bin/ava'), `test/validation/pktio-${part}.test.js`];
    const env = { ...process.env, ODP_PKTIO_IF0: 'tap:left', ODP_PKTIO_IF1: 'tap:right' };
    const { status, stdout } = await namespace.run(ava, { cwd: root, env });
    t.is(status, 0, stdout);
    t.regex(stdout, /on tap:left and tap:right/);
  });
}
