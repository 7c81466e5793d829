declare const eventBrand: unique symbol;
declare const packetBrand: unique symbol;

/** A handle to anything that comes from a pool and goes through queues. Never 0. */
export type Event = number & { readonly [eventBrand]: true };

/** A handle to a packet. It is valid from allocation or receipt until it is freed, sent or enqueued. */
export type Packet = Event & { readonly [packetBrand]: true };
