import { type Command, Option } from 'commander';
import { OdpError, parseMac } from '../index.js';
import { defineForwarding } from './forwarding/command.js';
import { APP_DONE, type Feature, type Outcome, type Session } from './forwarding/plan.js';
import { canReturn, endWhenDone } from './gen/ending.js';
import { parseSizes } from './gen/frames.js';
import { type GeneratorOptions, plannedRounds } from './gen/generator.js';
import { Count, Tally } from './gen/tally.js';
import { decimalOption, integerOption } from './options.js';

export { generatorStage } from './gen/generator.js';

type GenFlags = Omit<GeneratorOptions, 'sizes' | 'seconds' | 'src' | 'dst'> & {
  len: string;
  src?: string;
  dst?: string;
};

const PERCENTILES = { p50: 0.5, p90: 0.9, p99: 0.99, p999: 0.999, max: 1 };

function explainEnd({ odp, plan }: Session, { result }: Outcome, options: GeneratorOptions): void {
  if (plan.stop.signal.reason !== APP_DONE) return;
  const [made, planned] = [new Tally(odp).counts[Count.Rounds], plannedRounds(options)];
  if (made !== options.packets) result.end = 'time';
  if (options.rate === 0 || made >= planned) return;
  odp.warnings.push(`the rate was not kept: each port got ${made} of ${planned} frames`);
}

function report(session: Session, outcome: Outcome): void {
  const tally = new Tally(session.odp);
  const generated = tally.counts[Count.Rounds] * session.ports.length;
  const returned = tally.counts[Count.Returned];
  outcome.json.generated = generated;
  if (!canReturn(session)) return;
  const lost = Math.max(generated - returned, 0);
  const latencies = Object.entries(returned > 0 ? PERCENTILES : {}).map(
    ([name, share]) => [name, tally.percentile(share)] as const,
  );
  Object.assign(outcome.json, { returned, lost, latencyNs: Object.fromEntries(latencies) });
  outcome.text.push(
    `generated ${generated}, returned ${returned}, lost ${lost} (${((100 * lost) / (generated || 1)).toFixed(3)}%)`,
  );
  if (returned > 0)
    outcome.text.push(
      `latency in us: ${latencies.map(([name, ns]) => `${name} ${(ns / 1000).toFixed(1)}`).join(', ')}`,
    );
}

const generating: Feature<GenFlags> = {
  addOptions(command) {
    command
      .optionsGroup('Traffic:')
      .addOption(decimalOption('--rate <pps>', 'for each port; 0 is as fast as it goes', 0, 1e9).default(8000))
      .addOption(
        integerOption('-n, --packets <n>', 'for each port; 0 is no limit', 0, Number.MAX_SAFE_INTEGER).default(0),
      )
      .option('-l, --len <bytes>', 'frame length, a comma list of lengths, or imix', '512')
      .addOption(integerOption('--flows <n>', 'source ports to go through', 1, 65536).default(1))
      .addOption(new Option('--protocol <name>').choices(['udp', 'tcp']).default('udp'))
      .option('-e, --dst-mac <mac>', '(default: 02:00:00:a0:b0:c<port>)')
      .addOption(integerOption('--vlan <id>', 'add a tag', 0, 4095))
      .option('-s, --src <address>', 'IPv4 or IPv6 (default: 192.168.0.1 or 2001:db8::1)')
      .option('-d, --dst <address>', 'IPv4 or IPv6 (default: 192.168.0.2 or 2001:db8::2)')
      .addOption(integerOption('-o, --src-port <n>', 'of the first flow', 0, 65535).default(10000))
      .addOption(integerOption('-p, --dst-port <n>', '', 0, 65535).default(20000));
  },

  prepare(plan, { rate, packets, len, flows, protocol, dstMac, vlan, src, dst, srcPort, dstPort }) {
    if (dstMac) parseMac(dstMac, '-e');
    if (rate === 0 && packets === 0 && plan.instance.clock === 'virtual') {
      throw new OdpError('BAD_ARGUMENT', 'at --rate 0 no virtual time passes: give -n');
    }
    const network = (dst ?? src)?.includes(':') ? '2001:db8::' : '192.168.0.';
    const ends = { src: src ?? `${network}1`, dst: dst ?? `${network}2`, srcPort, dstPort };
    const frames = { sizes: parseSizes(len), flows, protocol, dstMac, vlan, ...ends };
    const options: GeneratorOptions = { ...frames, rate, packets, seconds: plan.seconds ?? 0 };
    plan.stages.unshift({ module: import.meta.url, factory: 'generatorStage', options });
    plan.seconds = 0;
    plan.loopFrames = 0;
    plan.onStart.push((session, engine) => endWhenDone(session, engine, options));
    plan.onEnd.push(report, (session, outcome) => explainEnd(session, outcome, options));
  },
};

export function define(command: Command): void {
  defineForwarding(command, [generating], 'odp-emu gen --if loop0 -l imix --flows 64 --rate 100000 -t 1');
}
