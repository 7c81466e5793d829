import { badArgument, parseInteger } from '../../base/validate.js';
import { parsePrefix, PrefixTableBuilder, type Prefix } from '../../proto/prefix-table.js';

const LAST_PORT = 63;

interface Route {
  prefix: Prefix;
  port: number;
}

/** Reads a prefix and a port's position, with spaces, a colon or a comma between. A comment may follow. */
export function parseRoute(typed: string): Route {
  const fields = typed
    .split('#')[0]
    .trim()
    .split(/\s*[\s:,]\s*/);
  if (fields.length !== 2)
    throw badArgument('a route', 'an IPv4 prefix and a port, like 10.0.0.0/8:1', typed.slice(0, 80));
  return { prefix: parsePrefix(fields[0]), port: parseInteger("a route's port", fields[1], 0, LAST_PORT) };
}

/** The table that the `route` kernel takes, and the highest port in it. */
export function routeTable(routes: readonly Route[]): { args: Uint8Array[]; lastPort: number } {
  const builder = new PrefixTableBuilder();
  for (const { prefix, port } of routes) builder.add(prefix, port);
  const { buffer, byteOffset, byteLength } = builder.build();
  const lastPort = routes.reduce((highest, { port }) => Math.max(highest, port), 0);
  return { args: [new Uint8Array(buffer, byteOffset, byteLength)], lastPort };
}
