import type { Burst } from '../pools/burst.js';
import { badHandle } from '../pools/descriptors.js';
import type { Packet } from '../pools/handles.js';
import { State } from '../pools/layout.js';
import { Check, ErrorFlag, Layer } from '../proto/parse.js';
import { Counted } from './input-classifier.js';
import { PortQueue } from './port-queue.js';
import { Stat } from './stats.js';

/** One of a port's input queues. Reading and parsing happen inside the caller's call. */
export class InQueue extends PortQueue {
  /** Moves up to `max` packets to `burst`, and returns how many. They are now the caller's. A stopped port gives 0. */
  recv(burst: Burst, max: number): number {
    this.checkCall(burst, max);
    this.port.runtime.clock.runDue();
    return this.poll(burst, max);
  }

  /** As `recv`, but waits up to `timeoutNs` for the first packet. A stopped port does not wait. */
  recvTimeout(burst: Burst, max: number, timeoutNs: number): number {
    this.checkCall(burst, max);
    return this.port.started ? this.port.runtime.clock.waitFor(() => this.poll(burst, max), timeoutNs) : 0;
  }

  /** @internal Returns -1 if it took packets in and they all went to other queues. */
  poll(burst: Burst, max: number): number {
    const { port } = this;
    if (!port.started || port.inputPaused) return 0;
    if (port.classifies) return this.pollForClassifier(burst, max);
    for (;;) {
      const received = port.driver.recv(this.index, burst, max);
      if (received === 0) return 0;
      const count = this.admit(burst, received);
      // A burst that was dropped whole must not look like the end of the input.
      if (count > 0) return count;
    }
  }

  /** @internal */
  reject(packet: Packet, reason: string, counted: Counted): void {
    const packets = this.port.runtime.packet;
    if (counted !== Counted.AsReceived && !packets.has(packet, 'error')) {
      this.counters.add(Stat.Packets, -1);
      this.counters.add(Stat.Octets, -packets.len(packet));
    }
    if (counted === Counted.AsDiscard) this.counters.add(Stat.Discards, 1);
    this.port.dropReceived(reason, packet);
  }

  private pollForClassifier(burst: Burst, max: number): number {
    const { classifier, driver } = this.port;
    const room = driver.capabilities.waits ? Math.min(max, classifier.room?.() ?? max) : max;
    const received = room > 0 ? driver.recv(this.index, burst, room) : 0;
    if (received === 0) return 0;
    classifier.classify(burst, this.admit(burst, received), this);
    return -1;
  }

  private admit(burst: Burst, received: number): number {
    const { port } = this;
    burst.check(this.memory, received);
    const valid = this.routines.admitPackets(burst.address, received, port.settings.index + 1, port.pool.index);
    if (valid < received) throw badHandle(this.memory.words, burst.get(valid));
    const needsCopy = (this.talliedStates & (State.PoolMask | State.Shared)) !== 0;
    if (needsCopy || port.layer !== Layer.None) return this.admitEach(burst, received, needsCopy);
    this.counters.add(Stat.Packets, received);
    this.counters.add(Stat.Octets, this.talliedBytes);
    port.runtime.observers.seen('input', port.inPlace, burst, received);
    return received;
  }

  private admitEach(burst: Burst, received: number, needsCopy: boolean): number {
    const { port, counters } = this;
    const packets = port.runtime.packet;
    port.runtime.observers.seen('input', port.inPlace, burst, received);
    let count = 0;
    for (let i = 0; i < received; i++) {
      const packet = needsCopy ? this.ownCopy(burst.get(i)) : burst.get(i);
      if (packet === undefined) continue;
      const { errors } = packets.parseInput(packet, port.layer, Check.None);
      if ((errors & ErrorFlag.Any) === 0) {
        counters.add(Stat.Packets, 1);
        counters.add(Stat.Octets, packets.len(packet));
      } else {
        counters.add(Stat.Errors, 1);
      }
      if ((errors & ErrorFlag.L4HeaderCut) === 0) burst.set(count++, packet);
      else port.dropReceived('l4-header-cut', packet);
    }
    return count;
  }

  /** A received packet is from the port's pool and shares no bytes, whatever was sent into a loop. */
  private ownCopy(packet: Packet): Packet | undefined {
    const { port } = this;
    const packets = port.runtime.packet;
    if (packets.pool(packet) === port.pool && !packets.isShared(packet)) return packet;
    const copy = packets.copy(packet, port.pool);
    if (copy === undefined) {
      this.counters.add(Stat.Discards, 1);
      port.dropReceived('pool-empty', packet);
    } else {
      packets.free(packet);
    }
    return copy;
  }
}
