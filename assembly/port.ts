// What a port does to every packet of a burst. Both routines leave a `Tally` at `resultAddress`.
import { Field, Kind, State, Unset } from '../src/pools/layout';
import { Tally } from '../src/pktio/tally-layout';
import { descriptorOf, isValid } from './descriptor';
import { resultAddress } from './thread';

function report(bytes: u64, states: i32): void {
  store<f64>(resultAddress, bytes as f64, Tally.Bytes * 8);
  store<i32>(resultAddress, states, Tally.States * 4);
}

/** Marks packets as just received and unparsed, up to the first invalid one. Returns how many. */
export function admitPackets(burst: usize, count: u32, input: i32, pool: i32): u32 {
  const unparsed = i32x4(input, 0, Unset.ErrorsAndL2, Unset.L3AndL4);
  let bytes: u64 = 0;
  let states = 0;
  let done: u32 = 0;
  for (; done < count; done++) {
    const handle = load<i32>(burst + done * 4);
    const descriptor = descriptorOf(handle);
    if (!isValid(descriptor, handle) || handle <= 0) break;
    v128.store(descriptor, unparsed, Field.Input * 4);
    bytes += load<u32>(descriptor, Field.Len * 4);
    // The pool bits come out non-zero if any packet is from another pool.
    states |= load<i32>(descriptor, Field.State * 4) ^ pool;
  }
  report(bytes, states);
  return done;
}

/** Counts the packets up to the first that is invalid or longer than `maxLen`. */
export function measurePackets(burst: usize, count: u32, maxLen: u32): u32 {
  let bytes: u64 = 0;
  let states = 0;
  let done: u32 = 0;
  for (; done < count; done++) {
    const handle = load<i32>(burst + done * 4);
    const descriptor = descriptorOf(handle);
    const state = load<i32>(descriptor, Field.State * 4);
    const len = load<u32>(descriptor, Field.Len * 4);
    if (!isValid(descriptor, handle) || len > maxLen) break;
    if ((state & (State.KindMask | State.Held)) !== Kind.Packet << State.KindShift) break;
    bytes += len;
    states |= state;
  }
  report(bytes, states);
  return done;
}
