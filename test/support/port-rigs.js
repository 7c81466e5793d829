// The drivers and wrappers that ODP's pktio cases run on, and what those cases share.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { buildFrame, createOdp, faults, linkDelay } from 'odp-emu';
import { scratchFolder } from './files.js';

export const MS = 1_000_000;
const PATIENCE_NS = 1000 * MS;
const POOL_LEN = 9 * 1024;
const PCAP_HEADER = 24;

/** A driver as a user would register it: two ports that copy frames to each other. */
export function registerCable(odp) {
  const wires = { a: [], b: [] };
  odp.pktio.register('cable', ({ pool }, { argument: end }) => ({
    mac: `02:00:00:00:00:0${end}`,
    promiscuous: false,
    capabilities: { maxInputQueues: 1, maxOutputQueues: 1, maxLen: { min: 60, max: 9018 } },
    start() {
      wires[end] = [];
    },
    setMaxLen() {},
    setMac(mac) {
      this.mac = mac;
    },
    setPromiscuous(on) {
      this.promiscuous = on;
    },
    recv(_, burst, max) {
      const frames = wires[end].splice(0, max);
      frames.forEach((frame, i) => burst.set(i, odp.packet.from(pool, frame)));
      return frames.length;
    },
    send(_, burst, count) {
      for (let i = 0; i < count; i++) wires[end === 'a' ? 'b' : 'a'].push(odp.packet.toBytes(burst.get(i)));
      odp.packet.freeBurst(burst, count);
      return count;
    },
  }));
}

/** `names` gives the sending port and, if that is another, the receiving one. Without `isExhaustive`, variants pair up. */
const BUILT_IN_RIGS = [
  { title: 'loop', names: () => ['loop0'], isExhaustive: true },
  { title: 'loop with a link delay', names: () => ['loop1'], wrappers: () => [linkDelay(30 * MS)] },
  { title: 'loop with a fault delay', names: () => ['loop2'], wrappers: () => [faults({ delayNs: MS })] },
  { title: 'a pair of registered drivers', names: () => ['cable:a', 'cable:b'] },
  { title: 'pcap', names: (t) => [`pcap:out=${join(scratchFolder(t), 'wire.pcap')}`], isFile: true },
  { title: 'null', names: () => ['null:0'], isSink: true },
];

// As in ODP, these two variables name the ports to test in place of the built-in ones.
const given = [process.env.ODP_PKTIO_IF0, process.env.ODP_PKTIO_IF1].filter(Boolean);
const RIGS = given.length > 0 ? [{ title: given.join(' and '), names: () => given }] : BUILT_IN_RIGS;

/** A sending port and a receiving one, both started. */
class Link {
  #filesMade = 0;
  #bytesRead = PCAP_HEADER;

  constructor(bench, options) {
    this.bench = bench;
    this.odp = bench.odp;
    this.options = options;
    this.burst = bench.burst;
    this.tx = this.#open(bench.names[0]);
    this.rx = bench.names[1] ? this.#open(bench.names[1]) : this.tx;
    options.beforeStart?.(this.tx);
    for (const pktio of this.#ports) pktio.start();
    for (const pktio of this.#ports) bench.waitForLink(pktio);
  }

  /** Sends through the last output queue, in the port's own mode. */
  send(packets) {
    const { tx, burst } = this;
    packets.forEach((packet, i) => burst.set(i, packet));
    const sent = tx.outQueues.at(-1)?.send(burst, packets.length);
    this.bench.t.is(sent ?? tx.outEventQueues.at(-1).enqueueBurst(burst, packets.length), packets.length);
  }

  /** Makes what was sent available to `rx`. For a capture, that is a new port on the frames written since last time. */
  deliver() {
    if (!this.bench.rig.isFile) return;
    const path = this.tx.name.slice('pcap:out='.length);
    this.tx.stop();
    this.tx.start();
    const capture = readFileSync(path);
    if (capture.length === this.#bytesRead) return;
    const part = `${path}.${this.#filesMade++}`;
    writeFileSync(part, Buffer.concat([capture.subarray(0, PCAP_HEADER), capture.subarray(this.#bytesRead)]));
    this.#bytesRead = capture.length;
    if (this.rx !== this.tx) this.#close(this.rx);
    this.rx = this.#open(`pcap:in=${part}`);
    this.rx.start();
  }

  /** Waits for `count` packets, taking at most `max` events a call. Vectors are unpacked, after `onVector` has seen them. */
  receive(count, { max = count, onVector } = {}) {
    const { odp, burst } = this;
    const packets = [];
    this.deliver();
    for (const end = odp.clock.now() + PATIENCE_NS; packets.length < count && odp.clock.now() < end;) {
      const events = Array.from({ length: this.#take(Math.min(max, count - packets.length)) }, (_, i) => burst.get(i));
      if (events.length === 0) odp.clock.sleep(MS);
      packets.push(...events.flatMap((event) => (odp.event.isPacket(event) ? [event] : this.#unpack(event, onVector))));
    }
    this.bench.t.is(packets.length, count);
    return packets;
  }

  /** Receives exactly these frames, in order and into the port's pool, and frees them once `check` has seen each. */
  expect(frames, check, how) {
    const { odp } = this;
    const { t } = this.bench;
    const packets = this.receive(frames.length, how);
    t.deepEqual(
      packets.map((packet) => hex(odp.packet.toBytes(packet))),
      frames.map(hex),
    );
    t.true(packets.every((packet) => odp.packet.pool(packet) === this.rx.info().pool && !odp.packet.hasRef(packet)));
    for (const packet of packets) {
      check?.(packet);
      odp.packet.free(packet);
    }
  }

  close() {
    for (const pktio of this.#ports) this.#close(pktio);
  }

  get #ports() {
    return [...new Set([this.tx, this.rx])];
  }

  #open(name) {
    const { config, input, output, pool, inMode, outMode, eachPort } = this.options;
    const pktio = this.bench.open({ inMode, outMode, name, pool });
    pktio.configure(config);
    pktio.configureInput({ size: 128, ...(typeof input === 'function' ? input(pktio.capabilities()) : input) });
    if (output) pktio.configureOutput(output(pktio.capabilities()));
    eachPort?.(pktio);
    return pktio;
  }

  #close(pktio) {
    if (pktio.started) pktio.stop();
    pktio.close();
  }

  #take(max) {
    const { odp, rx, burst } = this;
    const { inMode } = rx.info();
    if (inMode === 'direct') return odp.pktio.recvAny(rx.inQueues, burst, max).count;
    if (max > 1)
      return inMode === 'sched'
        ? odp.scheduler.scheduleBurst(burst, max)
        : rx.inEventQueues[0].dequeueBurst(burst, max);
    const event = inMode === 'sched' ? odp.scheduler.schedule() : rx.inEventQueues[0].dequeue();
    if (event !== undefined) burst.set(0, event);
    return event === undefined ? 0 : 1;
  }

  #unpack(vector, onVector) {
    const vectors = this.odp.vector;
    onVector(vector);
    const members = Array.from({ length: vectors.size(vector) }, (_, i) => vectors.get(vector, i));
    vectors.free(vector);
    return members;
  }
}

/** As in ODP's suite, the cases share one instance and its packet pools. One that fails to tidy up gets it replaced. */
let shared;

function sharedInstance() {
  const odp = createOdp({ clock: given.length > 0 ? 'real' : 'virtual' });
  registerCable(odp);
  return { odp, burst: odp.event.burst(1024), pools: new Map() };
}

/** What one case works with. Packets are made in `defaultPool`, and ports receive into `pool` unless told otherwise. */
class Bench {
  constructor(t, rig, { segLen = POOL_LEN }) {
    const { odp, burst, pools } = (shared ??= sharedInstance());
    const makePool = (name) => odp.pool.create(name, { num: 128, len: POOL_LEN, segLen });
    if (!pools.has(segLen)) pools.set(segLen, [makePool('port'), makePool('default')]);
    Object.assign(this, { t, rig, odp, burst, names: rig.names(t) });
    [this.pool, this.defaultPool] = pools.get(segLen);
  }

  /** Throws if the case leaked anything. */
  tidyUp() {
    const { odp } = this;
    const kept = shared;
    shared = undefined;
    for (const pktio of odp.pktio.all()) {
      if (pktio.started) pktio.stop();
      pktio.close();
    }
    for (const pool of odp.pool.all()) if (pool.name === 'vectors' || pool.stats().inUse > 0) pool.destroy();
    shared = kept;
  }

  open({ name = this.names[0], pool = this.pool, ...modes } = {}) {
    return this.odp.pktio.open(name, pool, { ...modes, wrappers: this.rig.wrappers?.() });
  }

  connect(options = {}) {
    return new Link(this, options);
  }

  waitForLink(pktio) {
    for (let tries = 0; tries < 200 && pktio.linkStatus() === 'down'; tries++) this.odp.clock.sleep(10 * MS);
    this.t.is(pktio.linkStatus(), 'up');
  }

  packets(frames) {
    return frames.map((frame) => this.odp.packet.from(this.defaultPool, frame));
  }

  /**
   * Calls `body(link, packetsOf)` for each pool that the port may receive into and each way that packets may share bytes.
   * `packetsOf(frames, prepare)` gives the packets to send, on each of which `prepare` has set the metadata.
   */
  inEveryVariant(options, body) {
    for (const [turn, sharing] of ['none', 'static', 'referenced', 'referencing'].entries()) {
      const pools = [this.pool, this.defaultPool];
      for (const pool of this.rig.isExhaustive ? pools : [pools[turn % 2]]) {
        const kept = [];
        const link = this.connect({ ...options, pool });
        body(link, (frames, prepare = () => {}) =>
          frames.map((frame, i) => this.#share(frame, sharing, (packet) => prepare(packet, i), kept)),
        );
        this.#release(kept, sharing);
        link.close();
      }
    }
  }

  #share(frame, sharing, prepare, kept) {
    const packets = this.odp.packet;
    const original = packets.from(this.defaultPool, frame);
    const sent = sharing === 'referencing' ? packets.ref(original) : original;
    prepare(sent);
    if (sharing === 'none') return sent;
    const other = {
      static: () => packets.refStatic(original),
      referenced: () => packets.ref(original),
      referencing: () => original,
    }[sharing]();
    kept.push({ other, frame });
    return sent;
  }

  /** The other holder is now alone with the bytes, and they are as they were. */
  #release(kept, sharing) {
    const packets = this.odp.packet;
    const found = kept.map(({ other }) =>
      [packets.hasRef(other), packets.isReferencing(other), hex(packets.toBytes(other))].join(),
    );
    this.t.deepEqual(
      found,
      kept.map(({ frame }) => [false, sharing === 'referenced', hex(frame)].join()),
    );
    for (const { other } of kept) packets.free(other);
  }
}

const hex = (bytes) => Buffer.from(bytes).toString('hex');

function onRigs(rigs, title, body, options = {}) {
  for (const rig of rigs) {
    test.serial(`${title} on ${rig.title}`, (t) => {
      const bench = new Bench(t, rig, options);
      t.teardown(() => bench.tidyUp());
      body(t, bench);
    });
  }
}

/** A case that needs only an open port. */
export const onEveryPort = (title, body) => onRigs(RIGS, title, body);

/** A case that needs what is sent to arrive. */
export const onEveryLink = (title, body, options) =>
  onRigs(
    RIGS.filter((rig) => !rig.isSink),
    title,
    body,
    options,
  );

let sequence = 0;

/** Frames of which no two are alike. `layers` adds the headers to a builder. */
export function uniqueFrames(count, { length = 64, layers = (frame) => frame.ipv4().udp() } = {}) {
  const headers = layers(buildFrame());
  const size = length - headers.toBytes().length;
  return Array.from({ length: count }, () => {
    const payload = Buffer.alloc(size, `${sequence++},`);
    return headers.payload(payload).toBytes();
  });
}

/** A MAC control frame, from its opcode on, in 16-bit words. */
export function controlFrame(words, src) {
  const payload = Uint8Array.from(words.flatMap((word) => [word >> 8, word]));
  return buildFrame().eth({ dst: '01:80:c2:00:00:01', src, type: 0x8808 }).payload(payload).toBytes({ padTo: 60 });
}
