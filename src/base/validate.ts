import { OdpError } from './errors.js';

function show(given: unknown): string {
  return typeof given === 'string' ? JSON.stringify(given) : String(given);
}

export function badArgument(what: string, wanted: string, given: unknown): OdpError {
  return new OdpError('BAD_ARGUMENT', `${what} must be ${wanted}, got ${show(given)}`);
}

export function integerIn(what: string, given: number, min: number, max: number): number {
  if (Number.isInteger(given) && given >= min && given <= max) return given;
  throw badArgument(what, `a whole number from ${min} to ${max}`, given);
}

/** Reads a whole number as a user typed it, in decimal or with `0x`. */
export function parseInteger(what: string, text: string, min: number, max: number): number {
  const value = /^\s*(-?\d+|0x[\da-f]+)\s*$/i.test(text) ? Number(text) : NaN;
  if (value >= min && value <= max) return value;
  throw badArgument(what, `a whole number from ${min} to ${max}`, text);
}

/** Reads a decimal number as a user typed it. */
export function parseDecimal(what: string, text: string, min: number, max: number): number {
  const value = /^\s*-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(text) ? Number(text) : NaN;
  if (value >= min && value <= max) return value;
  throw badArgument(what, `a number from ${min} to ${max}`, text);
}

export function oneOf<T extends string>(what: string, given: unknown, choices: readonly T[]): T {
  if (choices.includes(given as T)) return given as T;
  throw badArgument(what, `one of ${choices.join(', ')}`, given);
}

/** Refuses a misspelt option, which would otherwise be ignored in silence. */
export function knownKeys(what: string, given: object, keys: readonly string[]): void {
  for (const key of Object.keys(given)) {
    if (keys.includes(key)) continue;
    const known = keys.length > 0 ? `the keys are ${keys.join(', ')}` : 'it takes none';
    throw new OdpError('BAD_ARGUMENT', `unknown key ${show(key)} for ${what}: ${known}`);
  }
}
