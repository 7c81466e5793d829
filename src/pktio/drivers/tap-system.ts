// The few calls of Linux's C library that a TAP port needs. Numbers are those of x86-64 and AArch64.
import { getSystemErrorMap } from 'node:util';
import { OdpError } from '../../base/errors.js';
import { koffi, loadLibrary } from '../../base/native.js';

export const enum Errno {
  NotPermitted = 1,
  Interrupted = 4,
  Io = 5,
  Again = 11,
  NoMemory = 12,
  Busy = 16,
  NoDevice = 19,
  Invalid = 22,
  /** `EBADFD`: the descriptor has no interface any more. */
  Detached = 77,
  NoBuffers = 105,
}

export const enum PollEvent {
  In = 1,
  Out = 4,
}

/** Each returns -1 on failure, with the cause in `errno()`. Addresses are the process's, as plain numbers. */
export interface System {
  read(fd: number, address: number, size: number): number;
  write(fd: number, address: number, size: number): number;
  ioctl(fd: number, request: number, argument: Uint8Array): number;
  ioctlValue(fd: number, request: number, value: number): number;
  socket(domain: number, type: number, protocol: number): number;
  /** A `struct pollfd` is two words: the descriptor, then `events` in the low half and `revents` in the high. */
  ppoll(entries: Int32Array, count: number, timeout: Int32Array, signalMask: null): number;
  close(fd: number): number;
  errno(): number;
}

let loaded: System | undefined;

export function system(): System {
  if (process.platform !== 'linux') {
    throw new OdpError('UNSUPPORTED', `TAP ports need Linux: on ${process.platform}, use loop and pcap ports`);
  }
  if (loaded) return loaded;
  const libc = loadLibrary(['libc.so.6', 'libc.so'], 'TAP ports need glibc or musl');
  return (loaded = {
    read: libc.func('int read(int, uintptr_t, size_t)'),
    write: libc.func('int write(int, uintptr_t, size_t)'),
    ioctl: libc.func('int ioctl(int, unsigned long, void *)'),
    ioctlValue: libc.func('int ioctl(int, unsigned long, unsigned long)'),
    socket: libc.func('int socket(int, int, int)'),
    ppoll: libc.func('int ppoll(void *, unsigned long, void *, void *)'),
    close: libc.func('int close(int)'),
    errno: koffi().errno,
  });
}

export function errnoText(errno: number): string {
  return getSystemErrorMap().get(-errno)?.[1] ?? `error ${errno}`;
}
