import { Counters } from '../base/counters.js';
import { OdpError } from '../base/errors.js';
import { badArgument } from '../base/validate.js';
import type { Runtime } from '../odp/runtime.js';
import { Pool } from '../pools/pool.js';
import type { Driver, DriverContext, DriverFactory } from './driver.js';
import { BUILT_IN_DRIVERS } from './drivers/index.js';
import { type PktioParams, resolveConfig, resolveModes } from './params.js';
import { Pktio } from './pktio.js';
import { Port, type PortSettings } from './port.js';
import { driverRequest, parsePortName } from './port-name.js';

const STATE_BYTES = 64;

/** `odp.pktio` */
export class Pktios {
  readonly maxPorts = 64;
  private readonly runtime: Runtime;
  private readonly drivers = new Map(Object.entries(BUILT_IN_DRIVERS));
  private readonly ports: (Pktio | undefined)[] = Array.from({ length: this.maxPorts });

  /** @internal */
  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /** Lets this instance open ports named `prefix:...`. */
  register(prefix: string, factory: DriverFactory): void {
    if (!/^[a-z][\w-]*$/i.test(prefix)) throw badArgument("a driver's prefix", 'a word', prefix);
    if (this.drivers.has(prefix)) throw new OdpError('IN_USE', `there is already a driver named ${prefix}`);
    this.drivers.set(prefix, factory);
  }

  /** Input packets come from `pool`. Throws if the port is open already. */
  open(name: string, pool: Pool, params: PktioParams = {}): Pktio {
    const parsed = parsePortName(name);
    const factory = this.factoryOf(parsed.prefix, name);
    const modes = resolveModes(params);
    if (!(pool instanceof Pool)) throw badArgument("a port's pool", 'a pool', pool);
    this.runtime.allocator.checkPool(pool);
    if (this.lookup(name)) throw new OdpError('IN_USE', `${parsed.canonical} is already open`);
    const index = this.ports.indexOf(undefined);
    if (index < 0) throw new OdpError('EXHAUSTED', `an instance has at most ${this.maxPorts} ports`);

    const { memory } = this.runtime.thread;
    const settings: PortSettings = {
      name: parsed.canonical,
      driver: parsed.prefix,
      index,
      pool: pool.index,
      ...modes,
      config: resolveConfig({}),
      state: memory.alloc(STATE_BYTES, 'a port'),
      inCounters: Counters.allocate(memory),
      outCounters: Counters.allocate(memory),
    };
    const openDevice = (context: DriverContext) => factory(context, driverRequest(parsed, params.keys));
    try {
      return this.add(new Port(this.runtime, settings, openDevice, params.wrappers ?? []));
    } catch (error) {
      this.freeState(settings);
      throw error;
    }
  }

  lookup(name: string): Pktio | undefined {
    const { canonical } = parsePortName(name);
    return this.ports.find((pktio) => pktio?.name === canonical);
  }

  /** The open ports, by index. */
  all(): Pktio[] {
    return this.ports.filter((pktio) => pktio !== undefined);
  }

  /** @internal This thread's view of a port that another has started. It is never stopped or closed from here. */
  attach(settings: PortSettings, openDevice: (context: DriverContext) => Driver): Pktio {
    return this.add(new Port(this.runtime, settings, openDevice, []));
  }

  /** @internal */
  factoryOf(prefix: string, name: string): DriverFactory {
    const factory = this.drivers.get(prefix);
    if (factory) return factory;
    const forms = [...this.drivers.keys()].map((known) => (known === 'loop' ? 'loopN' : `${known}:...`));
    throw new OdpError('NOT_FOUND', `unknown port ${JSON.stringify(name)}: ports are named ${forms.join(', ')}`);
  }

  private add(port: Port): Pktio {
    const { name, index } = port.settings;
    const pktio = new Pktio(port, () => {
      this.ports[index] = undefined;
      port.pool.users.delete(name);
      this.freeState(port.settings);
    });
    this.ports[index] = pktio;
    port.pool.users.add(name);
    return pktio;
  }

  private freeState(settings: PortSettings): void {
    const { thread } = this.runtime;
    thread.memory.free(settings.state, STATE_BYTES);
    for (const address of [settings.inCounters, settings.outCounters]) new Counters(thread, address).destroy();
  }
}
