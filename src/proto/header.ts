/** The kinds of header that a dissection tells apart. */
export const enum Kind {
  None,
  /** Stands for the whole frame, and comes first in every dissection. Its `size` leaves out the trailer. */
  Frame,
  Eth,
  Vlan,
  ServiceVlan,
  Llc,
  Mpls,
  ControlWord,
  Pppoe,
  Ppp,
  Arp,
  Ipv4,
  Ipv6,
  HopByHop,
  Routing,
  Fragment,
  DestinationOptions,
  Ah,
  Tcp,
  Udp,
  Sctp,
  Icmp,
  Icmpv6,
  Gre,
  Erspan,
  Vxlan,
  Geneve,
  Gtp,
}

/** One header of a frame. Positions are indices into `bytes`. Its dissection reuses it for the next frame. */
export class Header {
  kind: Kind = Kind.None;
  start = 0;
  /** The size that the header claims, options included. */
  size = 0;
  /** Where the header and its content end on the wire. */
  end = 0;
  /** Nothing from here on may be read: `end`, or less in a snapped frame. */
  limit = 0;
  /** The nearest IP header in front of this one. */
  ip: Header | undefined = undefined;
  /** It lies in a fragment that others follow, so its content is not all there. */
  isPartial = false;
  /** It lies in the packet that an ICMP error quotes. */
  isQuoted = false;

  constructor(public bytes: Uint8Array) {}

  /** Whether its first `size` bytes can be read. */
  has(size: number): boolean {
    return this.start + size <= this.limit;
  }
}
