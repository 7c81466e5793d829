import type { Runtime } from '../../odp/runtime.js';
import type { Burst } from '../../pools/burst.js';
import { descriptorOf } from '../../pools/descriptors.js';
import type { Event, Packet, Vector } from '../../pools/handles.js';
import { Field } from '../../pools/layout.js';
import { ErrorFlag } from '../../proto/parse.js';
import { type ClassifiedInput, Counted, Intake } from '../input-classifier.js';
import { Stat } from '../stats.js';
import type { Destination } from './class-node.js';
import type { Headers } from './headers.js';

/** Gathers packets by their queue, so that each queue gets its share of a burst in one call and in order. */
export class Delivery {
  private readonly words: Int32Array;
  private readonly waiting = new Int32Array(Intake.Most);
  /** For each position in `waiting`, the next with the same destination. */
  private readonly links = new Int32Array(Intake.Most);
  private readonly touched: Destination[] = [];
  private readonly share: Burst;
  private readonly single: Burst<Event>;
  private packetCount = 0;
  private touchedCount = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly headers: Headers,
  ) {
    this.words = runtime.packet.words;
    this.share = runtime.packet.burst(Intake.Most);
    this.single = runtime.packet.burst(1);
  }

  add(destination: Destination, packet: Packet): void {
    const position = this.packetCount++;
    this.waiting[position] = packet;
    if (destination.count++ === 0) {
      destination.first = position;
      this.touched[this.touchedCount++] = destination;
    } else {
      this.links[destination.last] = position;
    }
    destination.last = position;
  }

  finish(input: ClassifiedInput): void {
    const { waiting, links, touchedCount } = this;
    const { handles } = this.share;
    this.packetCount = this.touchedCount = 0;
    for (let i = 0; i < touchedCount; i++) {
      const destination = this.touched[i];
      const { count, node } = destination;
      destination.count = 0;
      for (let n = 0, at = destination.first; n < count; n++, at = links[at]) handles[n] = waiting[at];
      if (node.vectorPool !== undefined) this.sendVectors(destination, count, input);
      else if (node.fragmentsOf !== 0 && destination.aggregator) this.sendFragments(destination, count, input);
      else this.sendPackets(destination, count, input);
    }
  }

  /** Drops a packet that had a queue to go to. */
  discard(destination: Destination, packet: Packet, reason: string, input: ClassifiedInput): void {
    destination.counters.add(Stat.Discards, 1);
    destination.node.counters?.add(Stat.Discards, 1);
    input.reject(packet, reason, Counted.AsReceived);
  }

  private sendPackets(destination: Destination, count: number, input: ClassifiedInput): void {
    // Counted first, since another thread may free a packet as soon as it is in the queue.
    this.tally(destination, 0, count, 1);
    const sent = Math.max(destination.queue.put(this.share, count), 0);
    if (sent < count) this.takeBack(destination, sent, count, input);
  }

  private sendVectors(destination: Destination, count: number, input: ClassifiedInput): void {
    const { vectorPool, vectorSize } = destination.node;
    const vectors = this.runtime.vector;
    for (let from = 0, to; from < count; from = to) {
      const vector = vectors.alloc(vectorPool!) as Vector<Packet> | undefined;
      to = vector === undefined ? from + 1 : Math.min(from + vectorSize, count);
      if (vector !== undefined) vectors.pushBurst(vector, this.share, to, from);
      const isSent = this.sendOne(destination, vector ?? this.share.get(from), from, to, input);
      if (!isSent && vector !== undefined) vectors.free(vector);
    }
  }

  private sendFragments(destination: Destination, count: number, input: ClassifiedInput): void {
    const { headers } = this;
    const version = destination.node.fragmentsOf;
    for (let i = 0; i < count; i++) {
      const packet = this.share.get(i);
      headers.load(packet, descriptorOf(packet));
      const isLast = headers.isLastFragment(version);
      if (headers.isFirstFragment(version)) destination.aggregator!.flush();
      this.sendOne(destination, packet, i, i + 1, input);
      if (isLast) destination.aggregator!.flush();
    }
  }

  /** `event` is, or holds, the packets of `share` from `from` up to `to`. */
  private sendOne(destination: Destination, event: Event, from: number, to: number, input: ClassifiedInput): boolean {
    this.tally(destination, from, to, 1);
    this.single.handles[0] = event;
    if (destination.queue.put(this.single, 1) === 1) return true;
    this.takeBack(destination, from, to, input);
    return false;
  }

  private takeBack(destination: Destination, from: number, to: number, input: ClassifiedInput): void {
    this.tally(destination, from, to, -1);
    for (let i = from; i < to; i++) this.discard(destination, this.share.get(i), 'queue-full', input);
  }

  private tally({ counters }: Destination, from: number, to: number, sign: number): void {
    const { words } = this;
    const { handles } = this.share;
    let octets = 0;
    let errors = 0;
    for (let i = from; i < to; i++) {
      const head = descriptorOf(handles[i]);
      octets += words[head + Field.Len];
      if (words[head + Field.ErrorsAndL2] & ErrorFlag.Any) errors++;
    }
    counters.add(Stat.Packets, sign * (to - from));
    counters.add(Stat.Octets, sign * octets);
    if (errors > 0) counters.add(Stat.Errors, sign * errors);
  }
}
