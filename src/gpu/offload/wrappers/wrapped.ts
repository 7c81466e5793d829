import type { Bytes, Verdict } from '../../compiler/language.js';

export type PacketKernel = (packet: Bytes) => Verdict;

/** Stands for the packet kernel, which the compiler puts in a wrapper's default import. */
declare const wrapped: PacketKernel;
export default wrapped;
