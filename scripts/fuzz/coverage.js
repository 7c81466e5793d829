import { Session } from 'node:inspector/promises';

/** V8's block counters. They exist only in code that is loaded after `start`. */
export class Coverage {
  #session = new Session();
  /** For each function, a mark on each character of its source that has run. */
  #reached = new Map();
  /** Stretches of source that have run for the first time together. */
  stretches = 0;

  async start() {
    this.#session.connect();
    await this.#session.post('Profiler.enable');
    await this.#session.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  }

  /** The stretches that ran since the last call, and are not yet `record`ed. Only scripts under `prefixes` count. */
  async takeNew(prefixes) {
    const { result } = await this.#session.post('Profiler.takePreciseCoverage');
    return result
      .filter(({ url }) => prefixes.some((prefix) => url.startsWith(prefix)))
      .flatMap(({ scriptId, functions }) => functions.flatMap(({ ranges }) => this.#newStretches(scriptId, ranges)));
  }

  hasAll(stretches) {
    return stretches.every(({ marks, start, end }) => !marks.subarray(start, end).includes(0));
  }

  record(stretches) {
    for (const { marks, start, end } of stretches) marks.fill(1, start, end);
    this.stretches += stretches.length;
  }

  /** V8 leaves out a block that ran as often as the one around it, so ranges are compared by the source they cover. */
  #newStretches(scriptId, ranges) {
    const { startOffset: base, endOffset } = ranges[0];
    if (!ranges.some(({ count }) => count > 0)) return [];
    const key = `${scriptId}:${base}:${endOffset}`;
    if (!this.#reached.has(key)) this.#reached.set(key, new Uint8Array(endOffset - base));
    const marks = this.#reached.get(key);
    const ran = new Uint8Array(marks.length);
    for (const range of ranges) ran.fill(Number(range.count > 0), range.startOffset - base, range.endOffset - base);
    const stretches = [];
    for (let end = 0; end < ran.length; end++) {
      const start = end;
      while (ran[end] > marks[end]) end++;
      if (end > start) stretches.push({ marks, start, end });
    }
    return stretches;
  }
}
