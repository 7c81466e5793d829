export { readCapture, writeCapture } from './records.js';
export type { CaptureFrame, CaptureRecord, ReadCaptureOptions, WriteCaptureOptions } from './records.js';
/** @internal For the commands. */
export { filesOf } from '../drivers/pcap-files.js';
/** @internal */
export { isStandardStream } from '../drivers/pcap-keys.js';
