// A target for the fuzzer with one fault, named by PLANTED_FAULT, behind six checks that each have to be passed.
export const batch = 256;
export const checkRuns = 60_000;
export const seeds = () => [Buffer.alloc(8)];

const FAULTS = {
  crash: () => null.length,
  hang() {
    for (;;);
  },
  allocation: () => new Uint8Array(2 ** 30),
};

export function run(input) {
  if (input.length > 16) return;
  if (input[0] >> 4 !== 1) return;
  if (input[1] >> 4 !== 2) return;
  if (input[2] >> 4 !== 3) return;
  if (input[3] >> 4 !== 4) return;
  if (input[4] >> 4 !== 5) return;
  if (input[5] >> 4 !== 6) return;
  FAULTS[process.env.PLANTED_FAULT]();
}
