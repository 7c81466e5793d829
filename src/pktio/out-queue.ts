import { OdpError } from '../base/errors.js';
import type { Burst } from '../pools/burst.js';
import type { Packet } from '../pools/handles.js';
import { PortQueue } from './port-queue.js';
import { Stat } from './stats.js';

/** One of a port's output queues. */
export class OutQueue extends PortQueue {
  /**
   * Takes the first packets of `burst` and returns how many. The rest stay with the caller, to retry or to free.
   * A stopped port takes none. The burst ends before a frame over the port's `maxLen`; if that is the first, -1.
   */
  send(burst: Burst, count: number): number {
    this.checkCall(burst, count);
    return this.accept(burst, count);
  }

  /** @internal */
  accept(burst: Burst, count: number): number {
    const { port, routines } = this;
    if (!port.started || count === 0) return 0;
    const fitting = routines.measurePackets(burst.address, count, port.maxLen);
    let bytes = this.talliedBytes;
    if (fitting < count) this.checkTooLong(burst.get(fitting));
    if (fitting === 0) return -1;
    const sent = port.driver.send(this.index, burst, fitting);
    if (sent < fitting) {
      // The packets that went may be another thread's by now, so it is the others that are measured again.
      routines.measurePackets(burst.address + sent * 4, fitting - sent, port.maxLen);
      bytes -= this.talliedBytes;
    }
    port.account.accepted += sent;
    this.counters.add(Stat.Packets, sent);
    this.counters.add(Stat.Octets, bytes);
    return sent;
  }

  /** Any other reason for the routine to have stopped is the caller's mistake. */
  private checkTooLong(packet: Packet): void {
    if (this.port.runtime.packet.len(packet) > this.port.maxLen) return;
    throw new OdpError('BAD_HANDLE', `packet ${packet} is held by a stage, which must release it to have it sent`);
  }
}
