import type { Thread } from '../../base/thread.js';
import { Output } from '../../pipeline/batch.js';
import type { StageRunner } from '../../pipeline/stage-runner.js';
import { descriptorOf } from '../../pools/descriptors.js';
import type { Packet } from '../../pools/handles.js';
import { Field, State } from '../../pools/layout.js';
import { VerdictCode } from '../compiler/verdict.js';

/** See `assembly/offload.ts`. Each starts with a ring, its mask, a first place and a count. */
export type OffloadRoutines = Record<
  'holdBurst' | 'listInPlace' | 'stagePackets' | 'unstagePackets' | 'applyVerdicts',
  (...values: number[]) => number
>;

const PAIR_BYTES = 8;

/**
 * The stage's packets, oldest first. A packet's place is the count of those that came before it, modulo 2^32.
 * They come and go by whole bursts: holding and releasing each took longer than all the rest of forwarding it.
 */
export class HeldPackets {
  readonly ring: number;
  readonly mask: number;
  /** The place of the oldest. */
  first = 0;
  count = 0;
  private readonly routines: OffloadRoutines;

  constructor(
    private readonly thread: Thread,
    leastCapacity: number,
  ) {
    this.mask = (1 << Math.ceil(Math.log2(leastCapacity))) - 1;
    this.ring = thread.memory.alloc((this.mask + 1) * PAIR_BYTES, "the GPU stage's packets");
    this.routines = thread.routines();
  }

  get room(): number {
    return this.mask + 1 - this.count;
  }

  /** The index of the pool that the packet at `place` is from. */
  poolAt(place: number): number {
    return this.thread.memory.words[descriptorOf(this.handleAt(place)) + Field.State] & State.PoolMask;
  }

  /** Takes the whole burst that `runner` is processing. */
  take(runner: StageRunner): void {
    const { batch } = runner;
    const { count, burst, outputs } = batch;
    const stride = batch.output === Output.Mixed ? 4 : 0;
    if (stride === 0) outputs.handles[0] = batch.output;
    this.routines.holdBurst(
      this.ring,
      this.mask,
      (this.first + this.count) | 0,
      count,
      burst.address,
      outputs.address,
      stride,
    );
    batch.clear();
    this.count += count;
    runner.held += count;
  }

  /** Sends the oldest `count` on their way, by the verdicts at this address. */
  release(verdicts: number, count: number, runner: StageRunner, dropReason: string): void {
    const { carrier, ports } = runner;
    const { burst, outputs } = carrier;
    for (let done = 0; done < count; done += burst.capacity) {
      const size = Math.min(count - done, burst.capacity);
      const from = verdicts + 4 * done;
      const alike = this.routines.applyVerdicts(
        this.ring,
        this.mask,
        this.first,
        size,
        from,
        ports.length,
        Output.Gone,
        burst.address,
        outputs.address,
      );
      this.forget(size, runner);
      carrier.count = size;
      carrier.output = alike && outputs.handles[0] !== Output.Gone ? outputs.handles[0] : Output.Mixed;
      if (carrier.output === Output.Mixed) this.dropGone(from, runner, dropReason);
      if (carrier.count > 0) runner.carryOn();
    }
  }

  dropAll(runner: StageRunner, reason: string): void {
    while (this.count > 0) {
      const packet = this.handleAt(this.first);
      this.forget(1, runner);
      runner.drops.drop(runner.place, reason, packet);
    }
  }

  free(): void {
    this.thread.memory.free(this.ring, (this.mask + 1) * PAIR_BYTES);
  }

  private dropGone(verdicts: number, { carrier, drops, place }: StageRunner, dropReason: string): void {
    const { words } = this.thread.memory;
    for (let i = 0; i < carrier.count; i++) {
      if (carrier.outputAt(i) !== Output.Gone) continue;
      carrier.setOutput(i, Output.Gone);
      drops.drop(
        place,
        words[(verdicts >> 2) + i] === VerdictCode.Drop ? dropReason : 'no-such-port',
        carrier.burst.get(i),
      );
    }
    carrier.closeHoles();
  }

  private handleAt(place: number): Packet {
    return this.thread.memory.words[(this.ring + (place & this.mask) * PAIR_BYTES) >> 2] as Packet;
  }

  private forget(count: number, runner: StageRunner): void {
    this.first = (this.first + count) | 0;
    this.count -= count;
    runner.held -= count;
  }
}
