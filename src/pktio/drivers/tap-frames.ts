import { OdpError } from '../../base/errors.js';
import { koffi } from '../../base/native.js';
import type { CopyRoutines } from '../../base/thread.js';
import type { Burst } from '../../pools/burst.js';
import type { Packet } from '../../pools/handles.js';
import { Field } from '../../pools/layout.js';
import type { Packets } from '../../pools/packets.js';
import type { DriverContext } from '../driver.js';
import { Errno, errnoText, system } from './tap-system.js';
import { readVirtioHeader, VirtioHeader, writeVirtioHeader } from './tap-virtio.js';
import { TapWatch } from './tap-watch.js';

/** Room for the largest IP packet, with its link headers. The kernel would cut a frame that did not fit. */
const STAGING_BYTES = 65536 + 1024;

/** Moves frames between packets and TAP descriptors, one system call each, for one thread. */
export class TapFrames {
  private readonly system = system();
  private readonly packets: Packets;
  private readonly routines: CopyRoutines;
  private readonly watch: TapWatch;
  /** Where the instance's memory is in the process. */
  private readonly base: number;
  private readonly staging: number;
  private readonly headerBytes: number;

  constructor(
    private readonly context: DriverContext,
    private readonly interfaceName: string,
    offload: boolean,
  ) {
    const { packet, thread, clock } = context.odp;
    this.packets = packet;
    this.routines = thread.routines();
    this.watch = TapWatch.of(clock);
    this.base = Number(koffi().address(thread.memory.bytes));
    this.staging = thread.memory.alloc(STAGING_BYTES, 'a TAP port');
    this.headerBytes = offload ? VirtioHeader.Bytes : 0;
  }

  /** Adds packets to `burst` from position `from` up to `max`, and returns the position after the last. */
  read(fd: number, burst: Burst, from: number, max: number): number {
    let count = from;
    for (let attempts = from; attempts < max; attempts++) {
      const size = this.system.read(fd, this.base + this.staging, STAGING_BYTES);
      if (size < 0) {
        this.checkTransient(this.system.errno(), 'read from');
        this.watch.add(fd);
        return count;
      }
      const packet = this.unstage(size - this.headerBytes);
      if (packet !== undefined) burst.set(count++, packet);
    }
    // More may be waiting, even if all of these were dropped.
    this.watch.add(fd);
    return count;
  }

  write(fd: number, burst: Burst, count: number): number {
    const { packets } = this;
    for (let i = 0; i < count; i++) {
      const packet = burst.get(i);
      const size = this.headerBytes + packets.len(packet);
      if (size > STAGING_BYTES) this.context.dropOutput('too-long', packet);
      else if (this.system.write(fd, this.base + this.stage(packet), size) >= 0) packets.free(packet);
      else if (!this.dropRefused(packet, this.system.errno())) return i;
    }
    return count;
  }

  close(): void {
    this.packets.memory.free(this.staging, STAGING_BYTES);
  }

  private unstage(len: number): Packet | undefined {
    const { packets, context } = this;
    const { words } = packets;
    const fits = context.pool.canEverHold(len);
    const packet = fits ? packets.allocAnyLength(context.pool, len) : undefined;
    if (packet === undefined) {
      context.dropInput(fits ? 'pool-empty' : 'too-long');
      return undefined;
    }
    let source = this.staging + this.headerBytes;
    for (let segment = packets.descriptor(packet); segment !== 0; segment = words[segment + Field.Next]) {
      this.routines.copyBytes(words[segment + Field.Data], source, words[segment + Field.SegLen]);
      source += words[segment + Field.SegLen];
    }
    if (this.headerBytes > 0) readVirtioHeader(packets, this.staging, packet);
    return packet;
  }

  /** Returns the address of the frame in one piece, behind its virtio-net header if the port has those. */
  private stage(packet: Packet): number {
    const { packets } = this;
    const { words } = packets;
    const head = packets.descriptor(packet);
    if (this.headerBytes === 0 && words[head + Field.Next] === 0) return words[head + Field.Data];
    let target = this.staging + this.headerBytes;
    for (let segment = head; segment !== 0; segment = words[segment + Field.Next]) {
      this.routines.copyBytes(target, words[segment + Field.Data], words[segment + Field.SegLen]);
      target += words[segment + Field.SegLen];
    }
    if (this.headerBytes > 0) writeVirtioHeader(packets, this.staging, packet);
    return this.staging;
  }

  /** Returns false if the kernel may take the packet later. */
  private dropRefused(packet: Packet, errno: number): boolean {
    if (errno === Errno.Io || errno === Errno.Invalid) {
      this.context.dropOutput(errno === Errno.Io ? 'link-down' : 'malformed', packet);
      return true;
    }
    this.checkTransient(errno, 'write to');
    return false;
  }

  private checkTransient(errno: number, action: string): void {
    if (errno === Errno.Again || errno === Errno.Interrupted || errno === Errno.NoBuffers || errno === Errno.NoMemory)
      return;
    const name = this.interfaceName;
    if (errno !== Errno.Detached) throw new OdpError('IO', `cannot ${action} ${name}: ${errnoText(errno)}`);
    throw new OdpError(
      'IO',
      `interface ${name} was deleted, or its network namespace was: open the port again to make it anew`,
    );
  }
}
