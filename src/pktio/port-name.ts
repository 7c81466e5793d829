import { OdpError } from '../base/errors.js';
import { badArgument, knownKeys } from '../base/validate.js';
import type { DriverRequest } from './driver.js';

export interface PortName {
  /** The same for every spelling of one port. */
  canonical: string;
  prefix: string;
  argument: string;
}

export function parsePortName(name: string): PortName {
  if (typeof name !== 'string') throw badArgument("a port's name", 'a string', name);
  // ODP lets a name be prefixed with its driver, so `loop:loop1` is `loop1`.
  const loop = /^(?:loop:)?loop0*(\d*)(:.*)?$/s.exec(name);
  if (loop) {
    const argument = (loop[1] || '0') + (loop[2] ?? '');
    return { canonical: `loop${argument}`, prefix: 'loop', argument };
  }
  const [prefix, ...rest] = name.split(':');
  return { canonical: name, prefix, argument: rest.join(':') };
}

export function driverRequest(name: PortName, given: Record<string, string> = {}, shared?: unknown): DriverRequest {
  const keys = (known: readonly string[], skip = 0) => {
    const found = new Map(Object.entries(given));
    for (const part of name.argument.split(':').slice(skip).filter(Boolean)) {
      const [key, ...value] = part.split('=');
      knownKeys(`port ${name.canonical}`, { [key]: true }, known);
      if (value.length === 0) throw new OdpError('BAD_ARGUMENT', `${name.canonical}: write ${key}=VALUE`);
      if (found.has(key)) throw new OdpError('BAD_ARGUMENT', `${name.canonical}: ${key} is given twice`);
      found.set(key, value.join('='));
    }
    const all = Object.fromEntries(found);
    knownKeys(`port ${name.canonical}`, all, known);
    return all;
  };
  return { argument: name.argument, keys, shared };
}
