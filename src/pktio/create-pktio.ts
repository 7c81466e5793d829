import { OdpError } from '../base/errors.js';
import type { Runtime } from '../odp/runtime.js';
import type { Pool } from '../pools/pool.js';
import { type PktioParams, resolveModes } from './params.js';
import type { Pktio } from './pktio.js';
import type { Pktios } from './pktios.js';

const NETWORK_WAIT_NS = 250_000_000;

export interface CreatePktioOptions extends PktioParams {
  /** Wait 250 ms of the instance's time for the link. Default: whether `ODP_WAIT_FOR_NETWORK` is set. */
  waitForNetwork?: boolean;
  /** Gets the port's `print()`. */
  log?: (text: string) => void;
}

/** `create_pktio` of ODP's validation suite: opens the port or, if it is open with the same modes, looks it up. */
export function createPktio(
  odp: Runtime & { readonly pktio: Pktios },
  name: string,
  pool: Pool,
  options: CreatePktioOptions = {},
): Pktio {
  const { waitForNetwork = process.env.ODP_WAIT_FOR_NETWORK !== undefined, log, ...params } = options;
  const wanted = resolveModes(params);
  const pktio = odp.pktio.lookup(name) ?? odp.pktio.open(name, pool, params);
  const { inMode, outMode } = pktio.info();
  if (inMode !== wanted.inMode || outMode !== wanted.outMode) {
    const modes = `inMode ${inMode} and outMode ${outMode}, not ${wanted.inMode} and ${wanted.outMode}`;
    throw new OdpError('IN_USE', `${pktio.name} is already open with ${modes}`);
  }
  log?.(pktio.print());
  if (waitForNetwork) odp.clock.sleep(NETWORK_WAIT_NS);
  return pktio;
}
