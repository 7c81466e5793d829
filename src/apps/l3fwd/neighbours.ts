import { type Odp, type Packet, parseMac, type StageContext } from '../../index.js';
import { AddressCache } from '../hosts/address-cache.js';
import { type NeighbourMessage, requestFrame } from '../hosts/neighbour-messages.js';
import type { NextHop } from './routes.js';

const LIFETIME_NS = 60e9;
const PATIENCE_NS = 1e9;
/** Waiting packets are looked at this often, since the answer may come to another worker. */
const RECHECK_NS = 1e6;
const ASK_AGAIN_NS = 300e6;
const MAX_WAITING = 1024;

/** The packets that wait for one address. */
interface Inquiry {
  address: Uint8Array;
  port: number;
  packets: Packet[];
  began: number;
  asked: number;
}

/** Finds the MAC addresses of real hosts, and holds their packets meanwhile. */
export class Neighbours {
  /** One for each port with real hosts, since a link-local address may be in use on several. */
  private readonly caches: (AddressCache | undefined)[];
  private readonly key = new Int32Array(4);
  private readonly keyBytes = new Uint8Array(this.key.buffer);
  private readonly inquiries = new Map<string, Inquiry>();
  private waiting = 0;

  constructor(
    private readonly odp: Odp,
    private readonly hops: readonly NextHop[],
    hasRealHosts: readonly boolean[],
  ) {
    this.caches = hasRealHosts.map((has, port) => (has ? new AddressCache(odp, `neighbours ${port}`) : undefined));
  }

  learn({ isRequest, senderIp, target, senderMac }: NeighbourMessage, port: number): void {
    const cache = this.caches[port];
    if (cache === undefined) return;
    this.loadKey(cache, isRequest ? senderIp : target);
    cache.lock.lock();
    cache.set(Buffer.from(parseMac(senderMac)).readUIntBE(0, 6), this.odp.clock.now() + LIFETIME_NS);
    cache.lock.unlock();
  }

  /** Sets the packet's destination MAC address to that of `address`, now or when that is known. */
  deliver(packet: Packet, address: Uint8Array, port: number, context: StageContext): void {
    const mac = this.lookup(address, port);
    // Packets that are already waiting go first.
    if (mac >= 0 && this.waiting > 0) this.poll(context);
    if (mac >= 0) return this.setDestination(packet, mac);
    const key = `${port} ${address.join()}`;
    if (this.inquiries.size >= MAX_WAITING && !this.inquiries.has(key)) return context.drop(packet, 'no-neighbour');
    const inquiry = this.inquiries.get(key) ?? {
      address: Uint8Array.from(address),
      port,
      packets: [],
      began: this.odp.clock.now(),
      asked: -Infinity,
    };
    this.inquiries.set(key, inquiry);
    // The address is asked for all the same, or traffic to one dead host would cut off the living.
    if (this.waiting >= MAX_WAITING) return context.drop(packet, 'no-neighbour');
    inquiry.packets.push(packet);
    context.hold(packet);
    this.waiting++;
  }

  poll(context: StageContext, patienceNs = PATIENCE_NS): void {
    if (this.inquiries.size === 0) return;
    const { clock } = this.odp;
    for (const [key, inquiry] of this.inquiries) {
      const mac = this.lookup(inquiry.address, inquiry.port);
      if (mac < 0 && clock.now() - inquiry.began < patienceNs) {
        if (clock.now() - inquiry.asked >= ASK_AGAIN_NS) this.ask(inquiry, context);
        clock.wakeAt(clock.now() + RECHECK_NS);
        continue;
      }
      for (const packet of inquiry.packets) {
        if (mac < 0) {
          context.drop(packet, 'no-neighbour');
        } else {
          this.setDestination(packet, mac);
          context.release(packet);
        }
      }
      this.waiting -= inquiry.packets.length;
      this.inquiries.delete(key);
    }
  }

  private ask(inquiry: Inquiry, context: StageContext): void {
    const { address, port } = inquiry;
    const pktio = context.ports[port];
    const own = this.hops.find((hop) => hop.port === port && hop.own?.length === address.length)?.own;
    const frame = requestFrame(address, parseMac(pktio.mac()), own && Uint8Array.from(own));
    const request = this.odp.packet.alloc(pktio.info().pool, frame.length);
    if (request === undefined) return;
    this.odp.packet.copyFromMem(request, 0, frame);
    context.emit(request, port);
    inquiry.asked = this.odp.clock.now();
  }

  private lookup(address: Uint8Array, port: number): number {
    const cache = this.caches[port]!;
    this.loadKey(cache, address);
    cache.lock.lock();
    const mac = cache.get(this.odp.clock.now());
    cache.lock.unlock();
    return mac;
  }

  private loadKey(cache: AddressCache, address: Uint8Array): void {
    for (let i = 0; i < this.keyBytes.length; i++) this.keyBytes[i] = i < address.length ? address[i] : 0xff;
    cache.key.set(this.key);
  }

  private setDestination(packet: Packet, mac: number): void {
    this.odp.packet.writeU16(packet, 0, Math.floor(mac / 2 ** 32));
    this.odp.packet.writeU32(packet, 2, mac >>> 0);
  }
}
