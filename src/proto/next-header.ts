// Which header each protocol's "next protocol" number stands for.
import { Kind } from './header.js';
import { EtherType, etherTypeOfIp, IpProtocol } from './wire.js';

const enum UdpPort {
  Gtp = 2152,
  Vxlan = 4789,
  Geneve = 6081,
  Mpls = 6635,
}

const enum PppProtocol {
  Ipv4 = 0x21,
  Ipv6 = 0x57,
  Mpls = 0x281,
}

export function kindOfEtherType(type: number): Kind {
  switch (type) {
    case EtherType.Ipv4:
      return Kind.Ipv4;
    case EtherType.Ipv6:
      return Kind.Ipv6;
    case EtherType.Vlan:
    case EtherType.LegacyQinq:
      return Kind.Vlan;
    case EtherType.ServiceVlan:
      return Kind.ServiceVlan;
    case EtherType.Arp:
    case EtherType.Rarp:
      return Kind.Arp;
    case EtherType.Mpls:
    case EtherType.MplsMulticast:
      return Kind.Mpls;
    case EtherType.PppoeSession:
      return Kind.Pppoe;
    case EtherType.Ppp:
      return Kind.Ppp;
    case EtherType.Bridged:
      return Kind.Eth;
    default:
      return Kind.None;
  }
}

export function kindOfIpVersion(firstByte: number): Kind {
  return kindOfEtherType(etherTypeOfIp(firstByte));
}

export function kindOfIpProtocol(protocol: number): Kind {
  switch (protocol) {
    case IpProtocol.Udp:
      return Kind.Udp;
    case IpProtocol.Tcp:
      return Kind.Tcp;
    case IpProtocol.Icmp:
      return Kind.Icmp;
    case IpProtocol.Icmpv6:
      return Kind.Icmpv6;
    case IpProtocol.Sctp:
      return Kind.Sctp;
    case IpProtocol.HopByHop:
      return Kind.HopByHop;
    case IpProtocol.Routing:
      return Kind.Routing;
    case IpProtocol.Fragment:
      return Kind.Fragment;
    case IpProtocol.DestinationOptions:
      return Kind.DestinationOptions;
    case IpProtocol.Ah:
      return Kind.Ah;
    case IpProtocol.Gre:
      return Kind.Gre;
    case IpProtocol.Ipv4:
      return Kind.Ipv4;
    case IpProtocol.Ipv6:
      return Kind.Ipv6;
    case IpProtocol.Mpls:
      return Kind.Mpls;
    default:
      return Kind.None;
  }
}

export function kindOfUdpPort(port: number): Kind {
  switch (port) {
    case UdpPort.Vxlan:
      return Kind.Vxlan;
    case UdpPort.Geneve:
      return Kind.Geneve;
    case UdpPort.Gtp:
      return Kind.Gtp;
    case UdpPort.Mpls:
      return Kind.Mpls;
    default:
      return Kind.None;
  }
}

export function kindOfPppProtocol(protocol: number): Kind {
  if (protocol === PppProtocol.Ipv4) return Kind.Ipv4;
  if (protocol === PppProtocol.Ipv6) return Kind.Ipv6;
  return protocol === PppProtocol.Mpls ? Kind.Mpls : Kind.None;
}
