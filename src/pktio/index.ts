export { createPktio, type CreatePktioOptions } from './create-pktio.js';
export type {
  Driver,
  DriverCapabilities,
  DriverContext,
  DriverFactory,
  DriverRequest,
  DriverSetup,
  Wrapper,
} from './driver.js';
export type { HashFields } from './flow-hash.js';
export type { InQueue } from './in-queue.js';
export type { OutQueue } from './out-queue.js';
export type { InMode, InQueueParams, OutMode, OutQueueParams, PktioConfig, PktioParams } from './params.js';
export type { Pktio, PktioCapabilities, PktioInfo } from './pktio.js';
export type { PktioStats, QueueStats } from './stats.js';
export { linkDelay } from './wrappers/link-delay.js';
export { DriverWrapper } from './wrappers/wrapper.js';
