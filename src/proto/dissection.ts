import { Header, Kind } from './header.js';
import { step } from './header-steps.js';

/** Bounds the work on a frame made of nothing but tunnels, each with a checksum over the rest. */
const MAX_IP_HEADERS = 16;

/**
 * Every header of a frame, in order, as Wireshark finds them. Where ODP's parser stops at a fault, this reads on as far
 * as it can. Make one and reuse it: it allocates only for a frame with more headers than any before.
 */
export class Dissection {
  bytes: Uint8Array = new Uint8Array(0);
  /** Only the first `count` belong to this frame. */
  readonly headers: Header[] = [];
  count = 0;
  /** The bytes after the last header lie from here up to `trailerStart`. */
  payloadStart = 0;
  /** Where the outermost packet ends. Padding, an FCS or a trailer follows, up to `capturedEnd`. */
  trailerStart = 0;
  capturedEnd = 0;
  entersTunnels = false;

  // What the next header inherits.
  private at = 0;
  private end = 0;
  private ip: Header | undefined = undefined;
  private isPartial = false;
  private isQuoted = false;
  private ipHeadersLeft = 0;

  /** Without `entersTunnels`, all that follows the outermost transport header is payload. */
  load(bytes: Uint8Array, start: number, length: number, wireLength: number, entersTunnels: boolean): this {
    this.bytes = bytes;
    this.count = 0;
    this.at = start;
    this.end = start + Math.max(length, wireLength);
    this.capturedEnd = this.trailerStart = start + length;
    this.ip = undefined;
    this.isPartial = this.isQuoted = false;
    this.entersTunnels = entersTunnels;
    this.ipHeadersLeft = entersTunnels ? MAX_IP_HEADERS : 1;
    this.open(Kind.Frame);
    for (let kind = Kind.Eth; kind !== Kind.None && this.admits(kind);) {
      const header = this.open(kind);
      kind = step(this, header);
      this.at = header.start + header.size;
    }
    this.headers[0].size = this.trailerStart - start;
    this.payloadStart = Math.min(this.at, this.trailerStart);
    return this;
  }

  /** The outermost header of a kind. */
  find(kind: Kind): Header | undefined {
    for (let index = 0; index < this.count; index++) {
      if (this.headers[index].kind === kind) return this.headers[index];
    }
    return undefined;
  }

  get last(): Header {
    return this.headers[this.count - 1];
  }

  /** Notes that `header` gives its own length, and so that all which follows ends at `end`. */
  endAt(header: Header, end: number): void {
    // To Wireshark, the start of an IPv4 packet that an ICMP error quotes is as good as snapped.
    if (end < this.end || (this.isQuoted && header.kind === Kind.Ipv4)) header.end = this.end = end;
    header.limit = Math.min(header.limit, end);
    if (header.ip === undefined) this.trailerStart = Math.min(this.trailerStart, end);
  }

  enterIp(header: Header): void {
    this.ip = header;
    this.ipHeadersLeft--;
  }

  enterFragment(): void {
    this.isPartial = true;
  }

  enterQuote(): void {
    this.isQuoted = true;
  }

  private admits(kind: Kind): boolean {
    if (this.at >= this.last.limit) return false;
    if (kind === Kind.Ipv4 || kind === Kind.Ipv6) return this.ipHeadersLeft > 0;
    const isIpContent = kind >= Kind.HopByHop && kind <= Kind.Gre;
    return this.entersTunnels || this.ip === undefined || isIpContent;
  }

  private open(kind: Kind): Header {
    const limit = this.count === 0 ? this.capturedEnd : this.last.limit;
    const header = (this.headers[this.count++] ??= new Header(this.bytes));
    header.bytes = this.bytes;
    header.kind = kind;
    header.start = this.at;
    header.size = 0;
    header.end = this.end;
    header.limit = limit;
    header.ip = this.ip;
    header.isPartial = this.isPartial;
    header.isQuoted = this.isQuoted;
    return header;
  }
}
