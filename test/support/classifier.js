import { instance, sendFrames } from './instance.js';

const VECTOR_TYPES = { packets: 'packet-vector', events: 'event-vector' };

/** A started loop port with the classifier on. `vectors` makes its classes deliver vectors of `packets` or `events`. */
export class Rig {
  constructor(t, { vectors, config, classifier = true, ...options } = {}) {
    const { odp, pool } = instance(t, { pool: { num: 256 }, ...options });
    Object.assign(this, { t, odp, pool, vectors, classifier: odp.classifier });
    this.vectorPool = vectors && odp.pool.create('vectors', { type: VECTOR_TYPES[vectors], num: 32, maxSize: 8 });
    this.pktio = odp.pktio.open('loop0', pool, { inMode: 'sched' });
    this.pktio.configure(config);
    this.pktio.configureInput({ classifier });
    this.pktio.start();
  }

  /** A class with a scheduled queue and, unless `params` says otherwise, a pool of its own. */
  addClass(name, params = {}, queueParams = {}) {
    const { odp, vectors, vectorPool } = this;
    const aggregators = vectors === 'events' ? [{ pool: vectorPool, timeoutNs: 1000, type: 'packet' }] : [];
    const queue = odp.queue.create(name, { type: 'sched', aggregators, ...queueParams });
    return odp.classifier.createClass(name, {
      queue: queue.aggregators[0] ?? queue,
      pool: 'pool' in params ? undefined : odp.pool.create(name, { num: 32 }),
      vector: vectors === 'packets' ? { pool: vectorPool } : undefined,
      ...params,
    });
  }

  addDefault(params, queueParams) {
    const made = this.addClass('default', params, queueParams);
    this.classifier.setDefaultClass(this.pktio, made);
    return made;
  }

  /** A new class, and a rule that leads to it. */
  addBranch(from, name, match, rule = {}) {
    const to = this.addClass(name);
    this.classifier.createRule({ from, to, match, ...rule });
    return to;
  }

  send(...frames) {
    this.t.is(sendFrames(this.odp, this.pktio, frames), frames.length);
  }

  /** Takes and frees all that the scheduler has: for each event, its type, its queue and its packets. */
  events() {
    const { scheduler, event: events, vector, packet: packets } = this.odp;
    const all = [];
    for (let event; (event = scheduler.schedule(1e8)) !== undefined; events.free(event)) {
      const size = events.isPacket(event) ? 0 : vector.size(event);
      const members = size === 0 ? [event] : Array.from({ length: size }, (_, i) => vector.get(event, i));
      const describe = (packet) => ({
        queue: scheduler.source.name,
        pool: packets.pool(packet).name,
        mark: packets.mark(packet),
        bytes: packets.toBytes(packet),
      });
      all.push({ type: events.type(event), packets: members.map(describe) });
    }
    return all;
  }

  received() {
    return this.events().flatMap(({ packets }) => packets);
  }

  /** Sends a frame, and checks that it alone comes back, from the queue and the pool that are named. */
  expect(frame, queue, { pool = queue, mark = 0 } = {}) {
    this.send(frame);
    const type = VECTOR_TYPES[this.vectors] ?? 'packet';
    this.t.deepEqual(this.events(), [{ type, packets: [{ queue, pool, mark, bytes: frame }] }]);
  }
}
