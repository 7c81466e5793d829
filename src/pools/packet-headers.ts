import { type Layer, Parsed, parseFrame } from '../proto/parse.js';
import type { Packet } from './handles.js';
import { Field } from './layout.js';
import { PacketLayout } from './packet-layout.js';

/** The part of `odp.packet` that knows protocols. */
export class PacketHeaders extends PacketLayout {
  private readonly parsed = new Parsed();

  /** @internal Parses a received frame and records the result with it. The returned object is reused. */
  parseInput(packet: Packet, layer: Layer, checks: number): Parsed {
    const { words, parsed } = this;
    const head = this.descriptor(packet);
    const len = words[head + Field.Len];
    if (words[head + Field.Next] === 0) parseFrame(this.bytes, words[head + Field.Data], len, layer, checks, parsed);
    else parseFrame(this.toBytes(packet), 0, len, layer, checks, parsed);
    words[head + Field.Flags] = parsed.flags;
    words[head + Field.ErrorsAndL2] = parsed.errors | (parsed.l2Offset << 16);
    words[head + Field.L3AndL4] = parsed.l3Offset | (parsed.l4Offset << 16);
    return parsed;
  }
}
