declare const eventBrand: unique symbol;
declare const typeBrand: unique symbol;

/** A handle to anything that comes from a pool and goes through queues. Never 0. */
export type Event = number & { readonly [eventBrand]: true };

/** A handle to a packet. It is valid from allocation or receipt until it is freed, sent or enqueued. */
export type Packet = Event & { readonly [typeBrand]: 'packet' };

/** A handle to a block of plain bytes. */
export type BufferEvent = Event & { readonly [typeBrand]: 'buffer' };

/** A handle to an event that a timer delivers. */
export type Timeout = Event & { readonly [typeBrand]: 'timeout' };

/** A handle to a list of packets, or of events of any other type, that moves through queues as one event. */
export type Vector<T extends Event = Event> = Event & { readonly [typeBrand]: readonly T[] };

/** A handle to an event that reports the end of a DMA transfer. */
export type DmaCompletion = Event & { readonly [typeBrand]: 'dma-completion' };
