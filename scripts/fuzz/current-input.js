export const MAX_INPUT_BYTES = 1 << 16;

const [STARTED, RUNS, LENGTH] = [0, 1, 2];
const HEADER_BYTES = 12;

/** The input that is being run, in memory that outlives the thread which runs it. */
export class CurrentInput {
  constructor(shared = new SharedArrayBuffer(HEADER_BYTES + MAX_INPUT_BYTES)) {
    this.shared = shared;
    this.header = new Uint32Array(shared, 0, HEADER_BYTES / 4);
    this.body = new Uint8Array(shared, HEADER_BYTES);
  }

  /** Counts every start of the target, also those that only repeat an input. */
  get started() {
    return Atomics.load(this.header, STARTED);
  }

  get runs() {
    return Atomics.load(this.header, RUNS);
  }

  get bytes() {
    return this.body.slice(0, this.header[LENGTH]);
  }

  start(bytes, isRepeat) {
    this.body.set(bytes.subarray(0, MAX_INPUT_BYTES));
    this.header[LENGTH] = bytes.length;
    Atomics.add(this.header, RUNS, isRepeat ? 0 : 1);
    Atomics.add(this.header, STARTED, 1);
  }
}
