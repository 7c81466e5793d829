import test from 'ava';
import { buildFrame, formatMac, parseIpv4 } from 'odp-emu';
import { Neighbours } from '../../dist/apps/l3fwd/neighbours.js';
import { instance } from '../support/instance.js';
import { memoryPort } from '../support/memory-port.js';

const to = (dst) => buildFrame().ipv4({ dst }).udp().toBytes();

/** Sends `frames` to their destinations on port 1, after `answers` ([port, address, MAC]) have been heard. */
async function deliver(t, frames, answers = []) {
  const { odp } = instance(t);
  const pool = odp.pool.create('large', { num: 2048 });
  const ports = [memoryPort(odp, pool, 'in', { frames }), memoryPort(odp, pool, 'out', {})];
  const neighbours = new Neighbours(odp, [], [true, true]);
  for (const [port, address, senderMac] of answers) neighbours.learn({ target: parseIpv4(address), senderMac }, port);
  const stage = {
    process(burst, count, context) {
      for (let i = 0; i < count; i++)
        neighbours.deliver(burst.get(i), parseIpv4(odp.packet.getText(burst.get(i), 'ip.dst')), 1, context);
    },
    poll: (context) => neighbours.poll(context),
    flush: (context) => neighbours.poll(context, 0),
  };
  await odp.pipeline({ ports: ports.map(({ pktio }) => pktio), outputs: [1, null], stages: [stage] }).run();
  return ports[1].sentFrames();
}

test('one address may belong to different hosts on two ports', async (t) => {
  const answers = [1, 0].map((port) => [port, '169.254.0.1', `02:00:00:00:00:a${port}`]);
  const [frame] = await deliver(t, [to('169.254.0.1')], answers);
  t.is(formatMac(frame, 0), '02:00:00:00:00:a1');
});

test('a flood toward a dead host does not keep others from being asked for', async (t) => {
  const requests = await deliver(t, [...Array(1100).fill(to('192.0.2.1')), to('192.0.2.2')]);
  t.deepEqual(
    requests.map((frame) => frame.subarray(38, 42).join('.')),
    ['192.0.2.1', '192.0.2.2'],
  );
});
