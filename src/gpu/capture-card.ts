import { OdpError } from '../base/errors.js';
import { roundUp } from '../base/memory.js';
import { badArgument, integerIn, knownKeys } from '../base/validate.js';
import type { Device, DeviceBuffer, DeviceEvent, HostBuffer, Stream } from './device.js';

export interface CaptureCardOptions {
  /** The most packets that go into one buffer. Default 32. */
  batch?: number;
  /** The longest packet. Default 1,536. */
  maxLength?: number;
}

const HEADER_BYTES = 16;
/** Of the descriptor register's queue, and of the card's own packet memory in batches. */
const DEPTH = 8;

/** What one transfer is copied from: the buffer's contents, and then the counter's new value. */
interface Transfer {
  staging: HostBuffer;
  done: DeviceEvent;
}

/**
 * The DMA engine of a capture card. While it is enabled and has both packets and a descriptor, it writes a batch into
 * that buffer and then adds one to {@link counter}. It works through a stream of the device, so on a real GPU the host
 * plays the card.
 *
 * A filled buffer has the number of packets in its first word. Slot `i` starts at `16 + i * slotBytes`, with the
 * packet's length in its first word and the packet at 16. Words are little-endian.
 */
export class CaptureCard {
  /** The completion counter, a word in device memory for a kernel to poll. */
  readonly counter: DeviceBuffer;
  readonly slotBytes: number;
  /** The size that a buffer needs. */
  readonly bufferBytes: number;
  private readonly batch: number;
  private readonly maxLength: number;
  private readonly stream: Stream;
  private readonly transfers: Transfer[];
  private readonly descriptors: DeviceBuffer[] = [];
  private readonly packets: Uint8Array[] = [];
  private enabled = false;
  private started = 0;

  constructor(device: Device, options: CaptureCardOptions = {}) {
    knownKeys('a capture card', options, ['batch', 'maxLength']);
    this.batch = integerIn('batch', options.batch ?? 32, 1, 1 << 14);
    this.maxLength = integerIn('maxLength', options.maxLength ?? 1536, 1, 1 << 16);
    this.slotBytes = HEADER_BYTES + roundUp(this.maxLength, 16);
    this.bufferBytes = HEADER_BYTES + this.batch * this.slotBytes;
    this.counter = device.alloc(4, { name: 'completion counter' });
    this.stream = device.createStream();
    this.transfers = Array.from({ length: DEPTH }, () => ({
      staging: device.allocHost(this.bufferBytes + 4, { name: 'capture card' }),
      done: this.stream.record(),
    }));
    this.stream.copy(this.counter, this.transfers[0].staging, 4);
    this.stream.synchronize();
  }

  /** Packets arrive from the wire. Returns how many the card had room for and copied; the rest stay the caller's. */
  receive(packets: readonly Uint8Array[]): number {
    const taken = packets.slice(0, DEPTH * this.batch - this.packets.length);
    for (const { length } of taken) integerIn('the length of a packet', length, 0, this.maxLength);
    for (const packet of taken) this.packets.push(new Uint8Array(packet));
    this.pump();
    return taken.length;
  }

  /** Gives the card a buffer to fill. It is the card's until the counter has passed it. Up to 8 can be waiting. */
  writeDescriptor(buffer: DeviceBuffer): void {
    if (buffer.rowBytes < this.bufferBytes) throw badArgument('a buffer', `${this.bufferBytes} bytes`, buffer.rowBytes);
    if (this.descriptors.length === DEPTH)
      throw new OdpError('EXHAUSTED', `the card holds ${DEPTH} descriptors already`);
    this.descriptors.push(buffer);
    this.pump();
  }

  enable(): void {
    this.enabled = true;
    this.pump();
  }

  /** Transfers that have started still complete. */
  disable(): void {
    this.enabled = false;
  }

  /** Waits on the host until the counter has reached `count`. Throws `TIMEOUT` if it does not. */
  waitFor(count: number, timeoutNs?: number): void {
    if (count > this.started) {
      const lack = this.descriptors.length === 0 ? 'the card has no descriptor' : 'the card has no packets';
      const why = this.enabled ? lack : 'DMA is disabled';
      throw new OdpError('TIMEOUT', `the completion counter stays at ${this.started}, short of ${count}: ${why}`);
    }
    if (count > Math.max(this.started - DEPTH, 0)) this.transfers[(count - 1) % DEPTH].done.synchronize(timeoutNs);
  }

  /** Frees the counter and the card's own memory. No kernel may still use the counter. */
  close(): void {
    this.disable();
    this.stream.synchronize();
    for (const { staging } of this.transfers) staging.free();
    this.counter.free();
  }

  private pump(): void {
    while (this.enabled && this.descriptors.length > 0 && this.packets.length > 0) {
      const { staging, done } = this.transfers[this.started % DEPTH];
      done.synchronize();
      const size = this.lay(this.packets.splice(0, this.batch), staging);
      staging.storeWord(this.bufferBytes, ++this.started);
      this.stream.copy(this.descriptors.shift()!, staging, size);
      this.stream.copy(this.counter, staging, 4, 0, this.bufferBytes);
      this.stream.record(done);
    }
  }

  /** Returns the bytes used. */
  private lay(packets: Uint8Array[], { bytes }: HostBuffer): number {
    const words = new DataView(bytes.buffer, bytes.byteOffset);
    words.setUint32(0, packets.length, true);
    packets.forEach((packet, i) => {
      const slot = HEADER_BYTES + i * this.slotBytes;
      words.setUint32(slot, packet.length, true);
      bytes.set(packet, slot + HEADER_BYTES);
    });
    return HEADER_BYTES + packets.length * this.slotBytes;
  }
}
