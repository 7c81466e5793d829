import { Output, type Batch as PipelineBatch } from '../../pipeline/batch.js';
import type { StageRunner } from '../../pipeline/stage-runner.js';
import type { Packet } from '../../pools/handles.js';
import { VerdictCode } from '../compiler/verdict.js';

/**
 * The stage's packets, oldest first. A packet's place is the count of those that came before it, modulo 2^32.
 * It takes and gives whole bursts, where `StageContext` would visit each packet's descriptor twice more.
 */
export class HeldPackets {
  readonly handles: Int32Array;
  /** The place of the oldest. */
  first = 0;
  count = 0;
  private readonly outputs: Int32Array;

  constructor(leastCapacity: number) {
    this.handles = new Int32Array(2 ** Math.ceil(Math.log2(leastCapacity)));
    this.outputs = new Int32Array(this.handles.length);
  }

  get room(): number {
    return this.handles.length - this.count;
  }

  take(batch: PipelineBatch, runner: StageRunner): void {
    const { handles, outputs } = this;
    const { count, output } = batch;
    const given = batch.burst.handles;
    const givenOutputs = batch.outputs.handles;
    const mask = handles.length - 1;
    const end = (this.first + this.count) & mask;
    for (let i = 0; i < count; i++) {
      handles[(end + i) & mask] = given[i];
      outputs[(end + i) & mask] = output === Output.Mixed ? givenOutputs[i] : output;
    }
    batch.clear();
    this.count += count;
    runner.held += count;
  }

  /** Carries out the verdicts on the oldest `count`. */
  release(verdicts: Int32Array, count: number, runner: StageRunner, dropReason: string): void {
    const { handles, outputs } = this;
    const { outbox } = runner;
    const mask = handles.length - 1;
    const first = this.first & mask;
    const ports = runner.ports.length;
    this.forget(count, runner);
    for (let i = 0; i < count; i++) {
      const at = (first + i) & mask;
      const verdict = verdicts[i];
      const port = verdict === VerdictCode.Pass ? outputs[at] : (verdict - VerdictCode.FirstPort) | 0;
      if (port >= 0 && port < ports) {
        outbox.push(handles[at]);
        outbox.push(port);
      } else {
        runner.drops.drop(
          runner.place,
          verdict === VerdictCode.Drop ? dropReason : 'no-such-port',
          handles[at] as Packet,
        );
      }
    }
  }

  dropAll(runner: StageRunner, reason: string): void {
    while (this.count > 0) {
      const packet = this.handles[this.first & (this.handles.length - 1)] as Packet;
      this.forget(1, runner);
      runner.drops.drop(runner.place, reason, packet);
    }
  }

  private forget(count: number, runner: StageRunner): void {
    this.first = (this.first + count) | 0;
    this.count -= count;
    runner.held -= count;
  }
}
