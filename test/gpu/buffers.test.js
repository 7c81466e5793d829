import test from 'ava';
import { openDevice } from 'odp-emu/gpu';
import { Rig, wordsOf } from '../support/emulated-gpu.js';
import { planted } from '../support/planted-bugs.js';

const SHAPES = {
  'plain array': 20,
  '1D image': { width: 5, pixelBytes: 4 },
  '2D image': { width: 64, height: 3 },
  '3D image': { width: 5, height: 3, depth: 2, pixelBytes: 2 },
  '1D image array': { width: 7, layers: 3 },
  '2D image array': { width: 7, height: 2, layers: 3 },
};

const FILL = `export default function (image, rowBytes, rowPitch, slicePitch) {
  for (let x = 0; x < rowBytes; x++) image.store8(block.index * slicePitch + thread.index * rowPitch + x, x + thread.index + 7 * block.index);
}`;

function fill(rig, image, { rowBytes = image.rowBytes, rows = image.rows } = {}) {
  rig.run(FILL, [image, rowBytes, image.rowPitch, image.slicePitch], { blocks: image.slices, threads: rows });
}

for (const [name, shape] of Object.entries(SHAPES)) {
  for (const align of ['left', 'right']) {
    test(`every byte of a ${align}-aligned ${name} can be written and read back`, (t) => {
      const rig = new Rig();
      const image = rig.device.alloc(shape, { align });
      const row = rig.device.allocHost(image.rowBytes);
      fill(rig, image);
      for (let z = 0; z < image.slices; z++) {
        for (let y = 0; y < image.rows; y++) {
          rig.stream.copy(row, image, image.rowBytes, 0, z * image.slicePitch + y * image.rowPitch);
          rig.stream.synchronize();
          t.deepEqual(
            row.bytes,
            row.bytes.map((_, x) => x + y + 7 * z),
          );
        }
      }
      for (const buffer of [image, row]) buffer.free();
      rig.device.close();
    });
  }

  const isOneRow = /^(plain array|1D image)$/.test(name);
  const overrun = (grow) => (rig, bug) => {
    const image = rig.device.alloc(shape, { name });
    fill(rig, image, bug ? grow(image) : {});
  };
  const rowGuard = isOneRow ? /guard after the data/ : /guard after row 0 of slice 0/;
  const sliceGuard = /3D|image array/.test(name) ? /guard after slice 0/ : /guard after the data/;
  const expected = { kind: 'out-of-bounds', buffer: name };
  test(
    `a byte too many in a row of a ${name}`,
    planted,
    overrun((it) => ({ rowBytes: it.rowBytes + 1 })),
    { ...expected, message: rowGuard },
    { checks: false },
  );
  test(
    `a row too many in a ${name}`,
    planted,
    overrun((it) => ({ rows: it.rows + 1 })),
    { ...expected, message: sliceGuard },
  );
}

test('the data lies against the chosen edge of its page, and a fault says whether it left the page', (t) => {
  const faultAt = (align, offset) => {
    const rig = new Rig();
    return t.throws(() => rig.run(`export default (d) => d.load8(${offset});`, [rig.device.alloc(48, { align })]))
      .message;
  };
  t.regex(faultAt('left', -1), /guard before the data, off the data's pages/);
  t.regex(faultAt('left', 48), /guard after the data, on the data's own page/);
  t.regex(faultAt('right', -1), /guard before the data, on the data's own page/);
  t.regex(faultAt('right', 48), /guard after the data, off the data's pages/);
  const startOf = (align) => openDevice().allocHost(48, { align }).bytes.byteOffset % 4096;
  t.deepEqual([startOf('left'), startOf('right')], [0, 4096 - 48]);
});

for (const [side, wrong, right] of [
  ['before', -1, 0],
  ['after', 10, 9],
]) {
  const scenario = (rig, bug) => {
    const buffer = rig.device.allocHost(10, { name: 'staging' });
    new Uint8Array(buffer.bytes.buffer)[buffer.bytes.byteOffset + (bug ? wrong : right)] = 1;
    buffer.free();
  };
  test(`a write by the host ${side} a buffer is found when it is freed`, planted, scenario, {
    kind: 'out-of-bounds',
    offset: wrong,
  });
}

test('a copy cannot leave a buffer or cross the end of a row', (t) => {
  const { device, stream } = new Rig();
  const [image, host] = [
    device.alloc({ width: 8, height: 2 }, { name: 'image' }),
    device.allocHost(16, { name: 'host' }),
  ];
  t.throws(() => stream.copy(image, host), {
    message: /copy of 16 bytes leaves a row of 8 \(buffer image, offset 0\)/,
  });
  t.throws(() => stream.copy(image, host, 8, 0, 9), { message: /leaves a buffer of 16 \(buffer host, offset 9\)/ });
  t.throws(() => stream.copy(image, host, -1), { code: 'BAD_ARGUMENT' });
  t.notThrows(() => stream.copy(image, host, 8, image.rowPitch, 8));
});

const FAILED_ALLOCATIONS = {
  MANAGED_MEMORY_UNSUPPORTED: (device) => device.allocManaged(16),
  EXHAUSTED: (device) => device.alloc(1025),
};
for (const [code, allocate] of Object.entries(FAILED_ALLOCATIONS)) {
  test(`${code} can be read and cleared, and leaves the device sound`, (t) => {
    const rig = new Rig({ memoryBytes: 1024 });
    const error = t.throws(() => allocate(rig.device), { code });
    t.is(rig.device.takeError(), error);
    t.is(rig.device.takeError(), undefined);
    const [buffer, host] = [rig.device.alloc(12), rig.host(3)];
    rig.launch('export default (d) => d.store32le(4 * thread.index, 5 + thread.index);', [buffer], { threads: 3 });
    rig.stream.copy(host, buffer);
    rig.stream.synchronize();
    t.deepEqual(wordsOf(host), [5, 6, 7]);
  });
}

test('freed memory can be allocated again', (t) => {
  const device = openDevice('emulated', { memoryBytes: 1024 });
  const first = device.alloc(1000);
  t.throws(() => device.alloc(25), { code: 'EXHAUSTED', message: /needs 25 bytes, and 24 can be had/ });
  first.free();
  t.is(device.alloc(1024).size, 1024);
});

test('mistakes in a call are refused by name', (t) => {
  const [rig, other] = [new Rig(), new Rig()];
  const { device, stream } = rig;
  const kernel = rig.load('export const GROUP_SIZE = 2; export default function k(data, count) { data.load8(count); }');
  const [grid, buffer] = [{ blocks: 1, threads: 2 }, rig.host(1)];
  const mistakes = [
    [() => openDevice('vulkan'), /one of emulated, cuda, opencl/],
    [() => openDevice('emulated', { check: true }), /unknown key "check"/],
    [() => openDevice('emulated', { profile: { copyRate: 0 } }), /copyRate must be a number above 0/],
    [() => device.alloc(0), /size of a buffer/],
    [() => device.alloc({ width: 1, depth: 2, layers: 2 }), /depth or layers/],
    [() => device.alloc(1, { align: 'middle' }), /left, right/],
    [() => device.pin(new Uint8Array(32).subarray(4)), /multiple of 16/],
    [() => buffer.storeWord(2, 0), /multiple of 4/],
    [() => stream.launch(kernel, grid, [buffer]), /k\(data, count\) must be 2, got 1/],
    [() => stream.launch(kernel, grid, [1, 1]), /data must be a buffer/],
    [() => stream.launch(kernel, grid, [buffer, -1]), /count must be a whole number/],
    [() => stream.launch(kernel, { blocks: 1, threads: 3 }, [buffer, 0]), /a multiple of 2/],
    [() => stream.launch(kernel, { blocks: 1, threads: 2048 }, [buffer, 0]), /1 to 1024/],
    [() => stream.launch(kernel, grid, [other.host(1), 0]), /buffer is not one of this device's/],
    [() => other.stream.launch(kernel, grid, [other.host(1), 0]), /kernel is not one of this device's/],
    [() => stream.waitFor(other.stream.record()), /event is not one of this device's/],
    [() => stream.synchronize(Infinity), /a timeout must be/],
  ];
  for (const [mistake, message] of mistakes) t.throws(mistake, { code: 'BAD_ARGUMENT', message });
});
