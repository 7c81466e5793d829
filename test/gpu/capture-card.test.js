import test from 'ava';
import { CaptureCard } from 'odp-emu/gpu';
import { Rig, wordsOf } from '../support/emulated-gpu.js';

const packet = (length) => new Uint8Array(length).fill(length);

function setUp() {
  const rig = new Rig();
  const card = new CaptureCard(rig.device, { batch: 2, maxLength: 20 });
  const read = (buffer, size) => {
    const host = rig.device.allocHost(size);
    rig.stream.copy(host, buffer, size);
    rig.stream.synchronize();
    return host;
  };
  return { rig, card, read, buffer: () => rig.device.alloc(card.bufferBytes) };
}

test('the card fills buffers in the order of their descriptors once enabled, and counts them', (t) => {
  const { card, read, buffer } = setUp();
  const buffers = [buffer(), buffer()];
  t.is(card.receive([3, 20, 5].map(packet)), 3);
  for (const each of buffers) card.writeDescriptor(each);
  t.deepEqual(wordsOf(read(card.counter, 4)), [0]);
  card.enable();
  card.waitFor(2);
  t.deepEqual(wordsOf(read(card.counter, 4)), [2]);
  const contents = buffers.map((each, i) => {
    const bytes = Buffer.from(read(each, 16 + (2 - i) * card.slotBytes).bytes);
    const slots = Array.from({ length: bytes.readUInt32LE(0) }, (_, slot) => 16 + slot * card.slotBytes);
    return slots.map((at) => new Uint8Array(bytes.subarray(at + 16, at + 16 + bytes.readUInt32LE(at))));
  });
  t.deepEqual(contents, [[packet(3), packet(20)], [packet(5)]]);
});

test('a full card leaves the rest with the caller, and loses none over many transfers', (t) => {
  const { rig, card, read, buffer } = setUp();
  const target = buffer();
  let waiting = Array.from({ length: 50 }, (_, i) => packet(1 + (i % 20)));
  t.is(card.receive(waiting), 16);
  waiting = waiting.slice(16);
  card.enable();
  for (let batch = 0; batch < 25; batch++) {
    card.writeDescriptor(target);
    waiting = waiting.slice(card.receive(waiting));
    card.waitFor(batch + 1);
    const copy = read(target, 20);
    t.deepEqual(wordsOf(copy), [2, 0, 0, 0, 1 + ((2 * batch) % 20)]);
    copy.free();
  }
  card.close();
  target.free();
  rig.device.close();
});

test('a counter that cannot move is a timeout that says why', (t) => {
  const { card, buffer } = setUp();
  t.throws(() => card.waitFor(1), { code: 'TIMEOUT', message: /stays at 0, short of 1: DMA is disabled/ });
  card.enable();
  t.throws(() => card.waitFor(1), { code: 'TIMEOUT', message: /no descriptor/ });
  card.writeDescriptor(buffer());
  t.throws(() => card.waitFor(1), { code: 'TIMEOUT', message: /no packets/ });
});

test('a kernel that does not wait for the counter races with the card', (t) => {
  const { rig, card, buffer } = setUp();
  const target = buffer();
  card.enable();
  card.receive([packet(4)]);
  card.writeDescriptor(target);
  t.throws(() => rig.run('export default (d) => d.load32le(0);', [target]), {
    message: /^race: .* a copy in another stream/,
  });
});

test('bad descriptors and packets are refused, and lose nothing', (t) => {
  const { rig, card, buffer } = setUp();
  t.throws(() => card.receive([packet(1), packet(21)]), { message: /length of a packet .* 0 to 20, got 21/ });
  t.throws(() => card.writeDescriptor(rig.device.alloc(8)), { code: 'BAD_ARGUMENT' });
  for (let i = 0; i < 8; i++) card.writeDescriptor(buffer());
  t.throws(() => card.writeDescriptor(buffer()), { code: 'EXHAUSTED' });
  card.enable();
  t.throws(() => card.waitFor(1), { message: /no packets/ });
});
