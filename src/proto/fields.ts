// Finding fields by name, and listing those of a frame.
import { OdpError } from '../base/errors.js';
import { plainText } from '../base/text.js';
import type { Dissection } from './dissection.js';
import { Field, Format } from './field.js';
import { headerEnd, protocolRows } from './field-table.js';
import { type Header, Kind } from './header.js';
import { nearestName } from './nearest.js';

interface Protocol {
  /** Named after the protocol, it stands for all of its header. */
  whole: Field;
  /** The fields that are not aliases. No two of them share a bit. */
  parts: Field[];
}

class FieldIndex {
  readonly byName = new Map<string, Field>();
  readonly byKind: Protocol[] = [];

  constructor() {
    for (const [name, kind, rows] of protocolRows()) {
      const whole = new Field(name, kind, 0, 1, Format.Bytes, { endsAt: headerEnd, isAlias: true });
      const fields = rows.map(([fieldName, ...layout]) => new Field(fieldName, kind, ...layout));
      this.byKind[kind] = { whole, parts: fields.filter((field) => !field.isAlias) };
      for (const field of [whole, ...fields]) this.byName.set(field.name, field);
    }
  }
}

let built: FieldIndex | undefined;
const index = () => (built ??= new FieldIndex());

export function allFields(): Field[] {
  return [...index().byName.values()];
}

/** Throws for an unknown name, suggesting a field or one of the `otherNames` that the caller also takes. */
export function fieldNamed(name: string, otherNames?: readonly string[]): Field {
  const { byName } = index();
  const field = byName.get(name) ?? byName.get(String(name).trim().toLowerCase());
  if (field !== undefined) return field;
  const nearest = nearestName(String(name).trim(), [...(otherNames ?? []), ...byName.keys()]);
  const advice = nearest === undefined ? '`odp-emu dump --list-fields` lists them' : `did you mean ${nearest}?`;
  throw new OdpError('NOT_FOUND', `unknown field "${plainText(String(name))}": ${advice}`);
}

/** The field that stands for all of a header, and bears its protocol's name. */
export function wholeHeader(kind: Kind): Field {
  return index().byKind[kind].whole;
}

/** A header's fields without their aliases. Some bytes of the rarer headers belong to none. */
export function partsOf(kind: Kind): readonly Field[] {
  return index().byKind[kind].parts;
}

/** The first header that has the field, which is the one that tshark's `-E occurrence=f` prints. */
export function headerWith(frame: Dissection, field: Field): Header | undefined {
  for (let position = 0; position < frame.count; position++) {
    const header = frame.headers[position];
    if (header.kind === field.kind && field.start(header) >= 0) return header;
  }
  return undefined;
}

export function fieldText(frame: Dissection, field: Field): string | undefined {
  for (let position = 0; position < frame.count; position++) {
    const header = frame.headers[position];
    const text = header.kind === field.kind ? field.text(header) : undefined;
    if (text !== undefined) return text;
  }
  return undefined;
}

/** One field of one header. It lies from `start` up to `end` in the dissection's bytes, perhaps sharing them. */
export interface FieldValue {
  field: Field;
  header: Header;
  start: number;
  end: number;
  text: string;
}

/** Every field of every header, outermost first, without aliases. */
export function fieldsOf(frame: Dissection): FieldValue[] {
  return frame.headers.slice(1, frame.count).flatMap((header) =>
    partsOf(header.kind).flatMap((field) => {
      const start = field.start(header);
      return start < 0 ? [] : { field, header, start, end: field.end(header, start), text: field.text(header)! };
    }),
  );
}

/** The value of a field that is a number, or an IPv4 address. Throws for any other. */
export function fieldNumber(frame: Dissection, field: Field): number | undefined {
  if (!field.isNumber) throw new OdpError('BAD_ARGUMENT', `${field.name} is not a number: read it with getText`);
  for (let position = 0; position < frame.count; position++) {
    const header = frame.headers[position];
    const value = header.kind === field.kind ? field.number(header) : -1;
    if (value >= 0) return value;
  }
  return undefined;
}
