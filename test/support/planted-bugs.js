import test from 'ava';
import { DeviceFault } from 'odp-emu/gpu';
import { Rig } from './emulated-gpu.js';

/** `scenario(rig, bug)` must fault as `expected` says with the bug, and must not without it. */
export const planted = test.macro((t, scenario, { kind, message = /./, ...place }, options) => {
  t.notThrows(() => scenario(new Rig(options), false));
  const fault = t.throws(() => scenario(new Rig(options), true), {
    instanceOf: DeviceFault,
    code: 'DEVICE_FAULT',
    message,
  });
  t.like({ kind: fault.kind, ...fault.place }, { kind, ...place });
});

/** A scenario of one kernel on a zeroed buffer of 64 words, whose text depends on the bug. */
export const kernel = (text, grid) => (rig, bug) => rig.run(text(bug), [rig.host(64, 'data')], grid);
export const body = (text, grid) => kernel((bug) => `export default function k(d) {${text(bug)}}`, grid);
