import { FixedEvents } from './fixed-events.js';
import type { BufferEvent } from './handles.js';
import { Field, Kind } from './layout.js';

/** `odp.buffer`: events that are plain bytes. */
export class Buffers extends FixedEvents<BufferEvent> {
  size(buffer: BufferEvent): number {
    return this.pool(buffer).shape.segLen;
  }

  /** A live view of the bytes, good until the buffer is given up. Allocation does not clear them. */
  data(buffer: BufferEvent): Uint8Array {
    const start = this.words[this.descriptor(buffer) + Field.Data];
    return this.memory.bytes.subarray(start, start + this.size(buffer));
  }

  /** @internal */
  protected kindNear(): Kind {
    return Kind.Buffer;
  }

  /** @internal */
  protected details(buffer: BufferEvent): Record<string, number> {
    return { size: this.size(buffer) };
  }
}
