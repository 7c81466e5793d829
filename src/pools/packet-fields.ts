import { Dissection } from '../proto/dissection.js';
import { repairChecksums, setField, setPlainField } from '../proto/edit.js';
import type { Field as HeaderField } from '../proto/field.js';
import { fieldNamed, fieldNumber, fieldText } from '../proto/fields.js';
import { Flow, isPlainIpv4, plainFieldStart } from '../proto/flow.js';
import { summarize } from '../proto/summary.js';
import type { Packet } from './handles.js';
import { Field, State } from './layout.js';
import { PacketLayout } from './packet-layout.js';

/**
 * The part of `odp.packet` that reads and writes header fields under Wireshark's names. It takes the packet as an
 * Ethernet frame, whether or not a port has parsed it, and sees the outermost headers only.
 */
export class PacketFields extends PacketLayout {
  private readonly dissection = new Dissection();
  private readonly lastFlow = new Flow();
  /** Holds a copy of a packet whose bytes are in pieces. */
  private gathered = new Uint8Array(0);

  /** The packet's addresses, protocol and ports, or `undefined` if it is not IP. The next call reuses the object. */
  flow(packet: Packet): Readonly<Flow> | undefined {
    const { words } = this;
    const { view } = this.memory;
    const head = this.descriptor(packet);
    const start = words[head + Field.Data];
    if (isPlainIpv4(view, start, words[head + Field.SegLen])) return this.lastFlow.loadPlain(view, start);
    return this.lastFlow.load(this.dissect(packet));
  }

  /** A field that is a number or an IPv4 address, such as `udp.dstport`, or `undefined` if the packet lacks it. */
  get(packet: Packet, name: string): number | undefined {
    const field = fieldNamed(name);
    const head = this.descriptor(packet);
    const at = plainFieldStart(this.memory.view, this.words[head + Field.Data], this.words[head + Field.SegLen], field);
    return at < 0 ? fieldNumber(this.dissect(packet), field) : field.read(this.bytes, at);
  }

  /** Any field as Wireshark prints it, or `undefined` if the packet lacks it. */
  getText(packet: Packet, name: string): string | undefined {
    return fieldText(this.dissect(packet), fieldNamed(name));
  }

  /** Sets a field and updates the checksums over it, in fragments too. Returns false if the packet lacks the field. */
  set(packet: Packet, name: string, value: number | string | Uint8Array): boolean {
    const field = fieldNamed(name);
    return this.setField(packet, field, field.parse(value));
  }

  /** Repairs the wrong checksums whose bytes are all there, and returns how many they were. */
  fixChecksums(packet: Packet): number {
    const frame = this.dissectForWriting(packet);
    const repaired = repairChecksums(frame);
    if (repaired > 0) this.writeBack(packet, frame, frame.payloadStart);
    return repaired;
  }

  /** The line that `odp-emu dump` prints for the packet. */
  summary(packet: Packet): string {
    return summarize(this.dissection.load(this.gather(packet), 0, this.len(packet), this.wireLen(packet), true));
  }

  /** @internal `value` comes from `field.parse`. */
  setField(packet: Packet, field: HeaderField, value: number | Uint8Array): boolean {
    const head = this.descriptor(packet);
    const start = this.words[head + Field.Data];
    const segLen = this.words[head + Field.SegLen];
    const at = this.isShared(packet) ? -1 : plainFieldStart(this.memory.view, start, segLen, field);
    if (at >= 0 && setPlainField(this.bytes, start, segLen, at, field, value)) return true;
    const frame = this.dissectForWriting(packet);
    // A few fields lie just after their header.
    const end = frame.payloadStart + field.offset + field.size;
    const isSet = setField(frame, field, value);
    if (isSet) this.writeBack(packet, frame, Math.max(end, frame.payloadStart));
    return isSet;
  }

  /** @internal For reading, and good until the next call. */
  dissect(packet: Packet): Dissection {
    const head = this.descriptor(packet);
    return this.dissectAt(packet, head, this.words[head + Field.Next] === 0);
  }

  /** @internal The packet's bytes in one piece at the start of an array, which the next call reuses. */
  protected gather(packet: Packet): Uint8Array {
    const len = this.len(packet);
    if (len > this.gathered.length) this.gathered = new Uint8Array(2 * len);
    this.copyToMem(packet, 0, this.gathered.subarray(0, len));
    return this.gathered;
  }

  /** Shared bytes are edited in a copy too, so that they are written by the calls that know their rules. */
  private dissectForWriting(packet: Packet): Dissection {
    const { words } = this;
    const head = this.descriptor(packet);
    return this.dissectAt(
      packet,
      head,
      words[head + Field.Next] === 0 && (words[head + Field.State] & State.Shared) === 0,
    );
  }

  private dissectAt(packet: Packet, head: number, inPlace: boolean): Dissection {
    const len = this.words[head + Field.Len];
    const wireLen = len + this.words[head + Field.Snapped];
    if (inPlace) return this.dissection.load(this.bytes, this.words[head + Field.Data], len, wireLen, false);
    return this.dissection.load(this.gather(packet), 0, len, wireLen, false);
  }

  /** If `frame` is of a copy, stores what changed in front of `end`. */
  private writeBack(packet: Packet, frame: Dissection, end: number): void {
    if (frame.bytes === this.bytes) return;
    for (let offset = Math.min(end, frame.capturedEnd) - 1; offset >= 0; offset--) {
      if (frame.bytes[offset] !== this.readU8(packet, offset)) this.writeU8(packet, offset, frame.bytes[offset]);
    }
  }
}
