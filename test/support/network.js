// Real hosts for TAP tests and benchmarks. Every interface and all traffic stays inside namespaces made here.
import { execFile, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { commandPath } from './command.js';
import { scratchFolder } from './files.js';

const run = promisify(execFile);
const TIME_LIMIT_MS = 60_000;
let made = 0;

/** Why namespaces with TAP devices cannot be made here, or undefined if they can. */
export function networkObstacle() {
  const { status, stderr, error } = spawnSync('unshare', ['--net', 'ip', 'tuntap', 'add', 'probe', 'mode', 'tap']);
  return status === 0
    ? undefined
    : `needs root, iproute2 and /dev/net/tun (${error?.message ?? String(stderr).trim()})`;
}

/** Like ava's `test.serial`, but skips with the reason where there is no privilege. In CI that is a failure. */
export function networkTests(test) {
  const obstacle = networkObstacle();
  if (!obstacle) return test.serial;
  return (title) =>
    process.env.CI ? test(title, (t) => t.fail(obstacle)) : test.skip(`${title}: ${obstacle}`, () => {});
}

export async function eventually(what, isSo) {
  for (const deadline = Date.now() + TIME_LIMIT_MS; !(await isSo()); await setTimeout(20)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
  }
}

export class Namespace {
  name = `odp-emu-${process.pid}-${made++}`;
  #children = [];

  /** `owner.teardown` is given what ends the namespace and its processes. */
  static async create(owner) {
    const namespace = new Namespace();
    await run('ip', ['netns', 'add', namespace.name]);
    owner.teardown(() => namespace.#delete());
    await namespace.ip('link set lo up');
    return namespace;
  }

  async ip(words) {
    return (await run('ip', ['-n', this.name, ...words.split(' ')])).stdout;
  }

  /** `result` resolves to the exit status and the output; `stop()` interrupts the process and gives that. */
  start(command, { input, keepInputOpen, ...options } = {}) {
    const child = spawn('ip', ['netns', 'exec', this.name, ...command], {
      timeout: TIME_LIMIT_MS,
      killSignal: 'SIGKILL',
      ...options,
    });
    if (!keepInputOpen) child.stdin.end(input);
    const result = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]).then(
      ([[status], stdout, stderr]) => ({ status, stdout, stderr }),
    );
    this.#children.push({ child, result });
    return { child, result, stop: () => (child.kill('SIGINT'), result) };
  }

  run(command, options) {
    return this.start(command, options).result;
  }

  odpEmu(...args) {
    return this.start([process.execPath, commandPath, ...args]);
  }

  /** Waits for a forwarder to bring up `tap`, then moves that into a new host with these addresses. */
  async host(owner, tap, ...addresses) {
    await eventually(`${tap} is up`, async () => (await this.ip('link show up')).includes(`: ${tap}: `));
    const host = await Namespace.create(owner);
    await this.ip(`link set dev ${tap} netns ${host.name}`);
    for (const address of addresses)
      await host.ip(`address add ${address} dev ${tap}${address.includes(':') ? ' nodad' : ''}`);
    await host.ip(`link set dev ${tap} up`);
    return host;
  }

  /** How many of `count` echo requests were answered. */
  async ping(address, count = 3, ...flags) {
    const { stdout } = await this.run(['ping', '-n', '-c', String(count), '-i', '0.02', '-W', '2', ...flags, address]);
    return Number(/(\d+) received/.exec(stdout)?.[1] ?? 0);
  }

  /** Sends the file at `from` over TCP to `receiver`, which stores it at `to`. */
  async sendFile(from, receiver, address, to) {
    const node = (code, ...args) => [process.execPath, '-e', code, ...args];
    const receive =
      'const s = net.createServer((c) => { c.pipe(fs.createWriteStream(process.argv[1])); s.close(); }).listen(5001)';
    const server = receiver.start(node(receive, to));
    await receiver.listening(5001);
    const sent = await this.run(
      node('fs.createReadStream(process.argv[1]).pipe(net.connect(5001, process.argv[2]))', from, address),
    );
    if (sent.status !== 0) throw new Error(`the transfer failed: ${sent.stderr}`);
    await server.result;
  }

  listening(port) {
    return eventually(`port ${port} listens`, async () =>
      (await this.run(['ss', '-Hltn'])).stdout.includes(`:${port} `),
    );
  }

  async #delete() {
    for (const { child } of this.#children) child.kill('SIGKILL');
    await Promise.all(this.#children.map(({ result }) => result));
    await run('ip', ['netns', 'delete', this.name]);
  }
}

/** Checks that 4 MiB sent over TCP arrive the same. */
export async function transfers(t, from, to, address) {
  const folder = scratchFolder(t);
  const [original, copy] = [join(folder, 'original'), join(folder, 'copy')];
  writeFileSync(original, randomBytes(4 << 20));
  await from.sendFile(original, to, address, copy);
  t.true(readFileSync(copy).equals(readFileSync(original)));
}

/** Interrupts a command that was given --json, checks that it had no complaint, and returns its report. */
export async function finishCleanly(t, command) {
  const { status, stdout, stderr } = await command.stop();
  t.is(status, 0, stderr);
  const report = JSON.parse(stdout);
  t.like(report, { leaked: 0, warnings: [] });
  return report;
}
