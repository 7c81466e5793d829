import { join } from 'node:path';
import { OdpError } from '../../base/errors.js';
import { loadLibrary } from '../../base/native.js';
import { declare, output, outputText, type NativeCall } from '../native/calls.js';

// As in nvrtc.h.
const SIGNATURES = {
  nvrtcCreateProgram: 'void *, const char *, const char *, int, void *, void *',
  nvrtcCompileProgram: 'uintptr_t, int, const char **',
  nvrtcDestroyProgram: 'void *',
  nvrtcGetProgramLogSize: 'uintptr_t, void *',
  nvrtcGetProgramLog: 'uintptr_t, void *',
  nvrtcGetCUBINSize: 'uintptr_t, void *',
  nvrtcGetCUBIN: 'uintptr_t, void *',
};

const NEWEST_FIRST = ['libnvrtc.so.13', 'libnvrtc.so.12', 'libnvrtc.so'];

let loaded: Record<keyof typeof SIGNATURES, NativeCall> | undefined;

function loadNvrtc(): NonNullable<typeof loaded> {
  const toolkit = join(process.env.CUDA_PATH ?? '/usr/local/cuda', 'lib64');
  const names = NEWEST_FIRST.flatMap((name) => [name, join(toolkit, name)]);
  const advice = 'install NVRTC from the CUDA toolkit (12 or later), and name its folder in LD_LIBRARY_PATH';
  return (loaded ??= declare(loadLibrary(names, advice), SIGNATURES));
}

function check(status: number, call: string): void {
  if (status !== 0) throw new OdpError('DEVICE', `${call} failed with NVRTC error ${status}`);
}

/** Compiles CUDA C to machine code for a compute capability, such as 90. */
export function compileCuda(source: string, name: string, architecture: number): Uint8Array {
  const nvrtc = loadNvrtc();
  const program = output((out) =>
    check(nvrtc.nvrtcCreateProgram(out, source, 'kernel.cu', 0, null, null), 'nvrtcCreateProgram'),
  );
  try {
    const options = [`--gpu-architecture=sm_${architecture}`, '--generate-line-info', '--disable-warnings'];
    if (nvrtc.nvrtcCompileProgram(program, options.length, options) !== 0) {
      const size = output((out) => check(nvrtc.nvrtcGetProgramLogSize(program, out), 'nvrtcGetProgramLogSize'));
      const log = outputText(size, (out) => check(nvrtc.nvrtcGetProgramLog(program, out), 'nvrtcGetProgramLog'));
      throw new OdpError('DEVICE', `NVRTC cannot compile kernel ${name}: ${log}`);
    }
    const image = new Uint8Array(output((out) => check(nvrtc.nvrtcGetCUBINSize(program, out), 'nvrtcGetCUBINSize')));
    check(nvrtc.nvrtcGetCUBIN(program, image), 'nvrtcGetCUBIN');
    return image;
  } finally {
    check(nvrtc.nvrtcDestroyProgram(BigUint64Array.of(BigInt(program))), 'nvrtcDestroyProgram');
  }
}
