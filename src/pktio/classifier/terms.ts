// The fields that rules match, and how a user's values for them become bytes.
import { OdpError } from '../../base/errors.js';
import { badArgument, integerIn, knownKeys, parseInteger } from '../../base/validate.js';
import { formatHex, formatIpv4, formatIpv6, formatMac, parseIpv4, parseIpv6, parseMac } from '../../proto/address.js';

/** A number, an address as text, or bytes in network order. Text may also be a number, in decimal or with `0x`. */
export type TermValue = number | string | Uint8Array;

/** One value (for an IP address, also a prefix such as `10.0.0.0/8`), a value under a mask, or a range with both ends. */
export type Condition = TermValue | { value: TermValue; mask?: TermValue } | { min: TermValue; max: TermValue };

/** Up to 16 bytes, or their hex digits, at `offset`. */
export type CustomCondition = { offset: number } & (
  { value: string | Uint8Array; mask?: string | Uint8Array } | { min: string | Uint8Array; max: string | Uint8Array }
);

/** Terms that must all hold, named as ODP's `ODP_PMR_*` are. A packet that lacks a term's header does not match. */
export interface Match {
  len?: Condition;
  dmac?: Condition;
  /** What follows the MAC addresses, which on a tagged frame is the tag's type. */
  ethType0?: Condition;
  /** The EtherType behind the last VLAN tag. */
  ethTypeX?: Condition;
  vlanId0?: Condition;
  vlanIdX?: Condition;
  vlanPcp0?: Condition;
  /** For IPv6, the next header of the fixed header. */
  ipProto?: Condition;
  ipDscp?: Condition;
  sipAddr?: Condition;
  dipAddr?: Condition;
  sip6Addr?: Condition;
  dip6Addr?: Condition;
  udpSport?: Condition;
  udpDport?: Condition;
  tcpSport?: Condition;
  tcpDport?: Condition;
  sctpSport?: Condition;
  sctpDport?: Condition;
  icmpType?: Condition;
  icmpCode?: Condition;
  /** Of an echo request or reply. */
  icmpId?: Condition;
  igmpGrpAddr?: Condition;
  /** Of AH or ESP. */
  ipsecSpi?: Condition;
  /** Of VXLAN or NVGRE. */
  ldVni?: Condition;
  gtpv1Teid?: Condition;
  /** The offset counts from the packet's first byte. */
  customFrame?: CustomCondition;
  /** The offset counts from the network layer's. */
  customL3?: CustomCondition;
}

/** @internal Where a field is: in a header, or, from `FirstComputed` on, worked out as a number. */
export const enum Source {
  Frame,
  Ethernet,
  LastTag,
  L3,
  Ipv4,
  Ipv6,
  Udp,
  Tcp,
  Sctp,
  Icmp,
  IcmpEcho,
  Igmp,
  Spi,
  Vni,
  Gtp,
  FirstComputed,
  Len = FirstComputed,
  FirstVlanId,
  LastVlanId,
  Pcp,
  Protocol,
  Dscp,
}

interface Notation {
  parse(text: string, what: string): Uint8Array;
  format(bytes: Uint8Array): string;
}

const MAC: Notation = { parse: parseMac, format: formatMac };
const IPV4: Notation = { parse: parseIpv4, format: formatIpv4 };
const IPV6: Notation = { parse: parseIpv6, format: formatIpv6 };
const CUSTOM_BITS = 0;

const TERMS: Record<keyof Match, [source: Source, offset: number, bits: number, notation?: Notation]> = {
  len: [Source.Len, 0, 32],
  dmac: [Source.Ethernet, 0, 48, MAC],
  ethType0: [Source.Ethernet, 12, 16],
  ethTypeX: [Source.LastTag, 4, 16],
  vlanId0: [Source.FirstVlanId, 0, 12],
  vlanIdX: [Source.LastVlanId, 0, 12],
  vlanPcp0: [Source.Pcp, 0, 3],
  ipProto: [Source.Protocol, 0, 8],
  ipDscp: [Source.Dscp, 0, 6],
  sipAddr: [Source.Ipv4, 12, 32, IPV4],
  dipAddr: [Source.Ipv4, 16, 32, IPV4],
  sip6Addr: [Source.Ipv6, 8, 128, IPV6],
  dip6Addr: [Source.Ipv6, 24, 128, IPV6],
  udpSport: [Source.Udp, 0, 16],
  udpDport: [Source.Udp, 2, 16],
  tcpSport: [Source.Tcp, 0, 16],
  tcpDport: [Source.Tcp, 2, 16],
  sctpSport: [Source.Sctp, 0, 16],
  sctpDport: [Source.Sctp, 2, 16],
  icmpType: [Source.Icmp, 0, 8],
  icmpCode: [Source.Icmp, 1, 8],
  icmpId: [Source.IcmpEcho, 4, 16],
  igmpGrpAddr: [Source.Igmp, 4, 32, IPV4],
  ipsecSpi: [Source.Spi, 0, 32],
  ldVni: [Source.Vni, 0, 24],
  gtpv1Teid: [Source.Gtp, 4, 32],
  customFrame: [Source.Frame, 0, CUSTOM_BITS],
  customL3: [Source.L3, 0, CUSTOM_BITS],
};

export const CLASSIFIER_CAPABILITIES = Object.freeze({
  terms: Object.freeze(Object.keys(TERMS) as (keyof Match)[]),
  maxClasses: 512,
  /** Any class may be the source of them all. */
  maxRules: 1024,
  maxTermsPerRule: 16,
  maxCustomBytes: 16,
  maxPriority: 255,
  maxMark: 0xffffffff,
  maxHashQueues: 32,
});

/** @internal A term as plain data: it holds where the field, under `mask`, is from `min` to `max`. */
export interface Term {
  source: Source;
  offset: number;
  mask: number[];
  min: number[];
  max: number[];
  text: string;
}

const MAX_OFFSET = 0xffff;

const hex = (bytes: Uint8Array) => formatHex(bytes, 0, bytes.length);
const numberOf = (bytes: Uint8Array) => BigInt(`0x${hex(bytes)}`);
const ones = (bits: number) => (1n << BigInt(bits)) - 1n;

function customBytes(what: string, given: unknown): Uint8Array {
  const digits = typeof given === 'string' ? /^\s*(?:0x)?((?:[\da-f]{2})+)\s*$/i.exec(given)?.[1] : undefined;
  const bytes = digits === undefined ? given : Buffer.from(digits, 'hex');
  const most = CLASSIFIER_CAPABILITIES.maxCustomBytes;
  if (bytes instanceof Uint8Array && bytes.length > 0 && bytes.length <= most) return bytes;
  throw badArgument(what, `1 to ${most} bytes, or their hex digits`, given);
}

/** Reads and writes the values of one field. */
class FieldValues {
  readonly size: number;

  constructor(
    readonly bits: number,
    private readonly notation: Notation | undefined,
  ) {
    this.size = Math.ceil(bits / 8);
  }

  read(what: string, given: TermValue, bits = this.bits): bigint {
    const value = this.parse(what, given);
    if (value !== undefined && value >= 0n && value <= ones(bits)) return value;
    const wanted = given instanceof Uint8Array ? `${this.size} bytes` : 'a whole number';
    throw badArgument(what, `${wanted} from 0 to ${ones(bits)}`, given);
  }

  bytes(value: bigint): Uint8Array {
    return Buffer.from(value.toString(16).padStart(2 * this.size, '0'), 'hex');
  }

  format(value: bigint): string {
    return this.notation?.format(this.bytes(value)) ?? String(value);
  }

  private parse(what: string, given: TermValue): bigint | undefined {
    if (given instanceof Uint8Array) return given.length === this.size ? numberOf(given) : undefined;
    if (typeof given !== 'string') return Number.isSafeInteger(given) ? BigInt(given) : undefined;
    // An address is never a decimal number: twelve digits are a MAC address.
    const isNumber = this.notation ? /^\s*(0x[\da-f]+|0)\s*$/i : /^\s*(0x[\da-f]+|\d+)\s*$/i;
    if (isNumber.test(given)) return BigInt(given);
    return this.notation && numberOf(this.notation.parse(given, what));
  }
}

type Stated = Partial<Record<'value' | 'mask' | 'min' | 'max', TermValue>> & { offset?: number };

function stated(name: string, condition: unknown, isCustom: boolean): Stated {
  if (typeof condition !== 'object' || condition === null || condition instanceof Uint8Array) {
    if (isCustom) throw badArgument(name, "an object such as { offset: 12, value: '0800' }", condition);
    return { value: condition as TermValue };
  }
  const keys = 'min' in condition || 'max' in condition ? ['min', 'max'] : ['value', 'mask'];
  knownKeys(name, condition, isCustom ? [...keys, 'offset'] : keys);
  return condition;
}

function customTerm(name: string, source: Source, { offset, ...given }: Stated): Term {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  const values = Object.fromEntries(entries.map(([key, value]) => [key, customBytes(`the ${key} of ${name}`, value)]));
  const { length } = values.value ?? values.min ?? customBytes(`the value of ${name}`, undefined);
  const field = new FieldValues(8 * length, { parse: (text, what) => customBytes(what, text), format: hex });
  integerIn(`the offset of ${name}`, offset!, 0, MAX_OFFSET);
  return { source, offset: offset!, ...bounds(`${name} at ${offset}`, field, values) };
}

function withPrefix(name: string, given: Stated, field: FieldValues): Stated {
  const [value, length, ...rest] = typeof given.value === 'string' ? given.value.split('/') : [];
  if (length === undefined || rest.length > 0) return given;
  if (given.mask !== undefined) throw new OdpError('BAD_ARGUMENT', `${name} takes a prefix or a mask, not both`);
  const hostBits = field.bits - parseInteger(`the prefix length of ${name}`, length, 0, field.bits);
  return { value, mask: field.bytes(ones(field.bits) ^ ones(hostBits)) };
}

function bounds(name: string, field: FieldValues, given: Stated): Omit<Term, 'source' | 'offset'> {
  const all = ones(field.bits);
  const term = (mask: bigint, min: bigint, max: bigint, text: string) => {
    return { mask: [...field.bytes(mask)], min: [...field.bytes(min)], max: [...field.bytes(max)], text };
  };
  if ('min' in given || 'max' in given) {
    const min = field.read(`the min of ${name}`, given.min!);
    const max = field.read(`the max of ${name}`, given.max!);
    if (min > max) throw badArgument(`the max of ${name}`, `at least the min, ${field.format(min)}`, field.format(max));
    return term(all, min, max, `${name} ${field.format(min)} to ${field.format(max)}`);
  }
  // As in ODP, a mask may fill the field's bytes, such as 0xffff for the 12 bits of a VLAN id.
  const mask = given.mask === undefined ? all : field.read(`the mask of ${name}`, given.mask, 8 * field.size) & all;
  const value = field.read(name, given.value!) & mask;
  const masking = mask === all ? '' : ` mask 0x${hex(field.bytes(mask))}`;
  return term(mask, value, value, `${name} ${field.format(value)}${masking}`);
}

function resolveTerm(name: keyof Match, condition: unknown): Term {
  const [source, offset, bits, notation] = TERMS[name];
  const given = stated(name, condition, bits === CUSTOM_BITS);
  if (bits === CUSTOM_BITS) return customTerm(name, source, given);
  const field = new FieldValues(bits, notation);
  return { source, offset, ...bounds(name, field, notation ? withPrefix(name, given, field) : given) };
}

/** @internal */
export function resolveTerms(match: Match | readonly Match[]): Term[] {
  const terms = [match].flat().flatMap((part) => {
    if (typeof part !== 'object' || part === null) throw badArgument('match', 'terms, like { udpDport: 53 }', part);
    knownKeys('a match', part, CLASSIFIER_CAPABILITIES.terms);
    const given = Object.entries(part).filter(([, condition]) => condition !== undefined);
    return given.map(([name, condition]) => resolveTerm(name as keyof Match, condition));
  });
  integerIn("the number of a rule's terms", terms.length, 1, CLASSIFIER_CAPABILITIES.maxTermsPerRule);
  return terms;
}
