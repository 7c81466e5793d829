import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { Namespace, networkObstacle } from '../../test/support/network.js';
import { median, odpEmu } from '../harness.js';

const SECONDS = 2;
const CLOCK_TICKS_PER_SECOND = 100;
const AS_A_WIRE = ['-d', '0', '-s', '0'];

const ours = (keys = '') => [...odpEmu, 'l2fwd', '-i', `tap:a${keys},tap:b${keys}`, ...AS_A_WIRE];
const odp = [process.env.ODP_L2FWD, '-i', 'tap:a,tap:b', ...AS_A_WIRE];
const testpmd = (
  'dpdk-testpmd -l 0,1 --no-pci --no-huge -m 512 --no-telemetry --no-shconf --vdev net_tap0,iface=a ' +
  '--vdev net_tap1,iface=b -- --forward-mode=io --total-num-mbufs 8192 --stats-period 1'
).split(' ');

/** Gives `measure` two hosts that `command` joins. */
async function across(command, measure) {
  const cleanups = [];
  const owner = { teardown: (cleanup) => cleanups.unshift(cleanup) };
  try {
    const middle = await Namespace.create(owner);
    const forwarder = middle.start(command, { keepInputOpen: true });
    // The peers go on setting up an interface after it first comes up.
    await setTimeout(1500);
    const a = await middle.host(owner, 'a', '192.0.2.1/24');
    const b = await middle.host(owner, 'b', '192.0.2.2/24');
    const figure = await measure(a, b, forwarder.child.pid);
    await forwarder.stop();
    return figure;
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

async function tcpRate(a, b) {
  b.start(['iperf3', '--server', '--one-off']);
  await b.listening(5201);
  const { stdout } = await a.run(['iperf3', '--client', '192.0.2.2', '--time', String(SECONDS), '--json']);
  return JSON.parse(stdout).end.sum_received.bits_per_second / 1e9;
}

async function idleLoad(_a, _b, pid) {
  const ticks = () => {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
    return Number(fields[11]) + Number(fields[12]);
  };
  const before = ticks();
  await setTimeout(SECONDS * 1000);
  return (100 * (ticks() - before)) / CLOCK_TICKS_PER_SECOND / SECONDS;
}

async function pingTime(a) {
  const { stdout } = await a.run(['ping', '-n', '-c', '50', '-i', '0.02', '192.0.2.2']);
  return median([...stdout.matchAll(/time=([\d.]+)/g)].map(([, ms]) => Number(ms)));
}

export default async function tap(bench) {
  const obstacle = networkObstacle();
  if (obstacle) return console.log(`TAP: left out, since it ${obstacle}`);
  const peers = (measure, reach) => [
    { name: 'odp_l2fwd', needs: odp[0], measure: () => across(odp, measure), reach },
    { name: 'testpmd on net_tap', needs: testpmd[0], measure: () => across(testpmd, measure), reach },
  ];
  const compare = (work, unit, command, measure, against) =>
    bench.compare({ work, unit, ours: () => across(command, measure), peers: against });
  await compare('TCP across two TAP ports', 'Gbit/s', ours(), tcpRate, peers(tcpRate, 1));
  await compare('TCP with offload=1', 'Gbit/s', ours(':offload=1'), tcpRate, peers(tcpRate, 4));
  await compare('idle on TAP', '% of a core', ours(), idleLoad, peers(idleLoad).slice(0, 1));
  await compare('ping across two TAP ports', 'ms', ours(), pingTime, peers(pingTime).slice(0, 1));
}
