import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { FileError, data } from 'tapeflow';
import { expect, test } from 'vitest';

function idx(type, shape, elements: Iterable<number>) {
  const header = Buffer.alloc(4 + 4 * shape.length);
  header.set([type, shape.length], 2);
  shape.forEach((size, axis) => header.writeUInt32BE(size, 4 + 4 * axis));
  return Buffer.concat([header, Buffer.from([...elements])]);
}
const outcome = (bytes) => data.readIdx(bytes).catch((error) => error);
const plain = idx(8, [2, 3], [1, 2, 3, 4, 5, 6]);

test.each([
  [8, 'uint8', [254], 254],
  [9, 'int8', [254], -2],
  [11, 'int16', [255, 2], -254],
  [12, 'int32', [0, 1, 0, 2], 65538],
  [13, 'float32', [63, 192, 0, 0], 1.5],
  [14, 'float64', [192, 4, 0, 0, 0, 0, 0, 0], -2.5],
])('type %i is %s, gzipped or not', async (type, dtype, bytes, value) => {
  const file = idx(type, [2, 1], [...bytes, ...bytes]);
  for (const source of [file, gzipSync(file), file]) {
    const read = await data.readIdx(source);
    expect([read.dtype, read.toArray()]).toEqual([dtype, [[value], [value]]]);
  }
});

test('reads the shipped sample, in the dtype asked for', async () => {
  const labels = await data.readIdx(new URL('../../examples/data/t10k-labels-idx1-ubyte.gz', import.meta.url), {
    dtype: 'int32',
  });
  expect([labels.shape, labels.data().slice(0, 5)]).toEqual([[1000], Int32Array.of(9, 2, 1, 1, 6)]);
});

test('every cut or lengthened file is refused', async () => {
  for (const file of [plain, gzipSync(plain)]) {
    for (let length = 0; length < file.length; length++)
      expect(await outcome(file.subarray(0, length))).toBeInstanceOf(FileError);
  }
  expect(await outcome(Buffer.concat([plain, Buffer.of(0)]))).toBeInstanceOf(FileError);
});

test('an altered file is refused, or is read as what it now says', async () => {
  const law = async (packed, position, flip) => {
    const file = packed ? gzipSync(plain) : Buffer.from(plain);
    file[position % file.length] ^= flip;
    const read = await outcome(file);
    if (read instanceof FileError) return;
    expect(idx(read.dtype === 'int8' ? 9 : 8, read.shape, read.data())).toEqual(packed ? plain : file);
  };
  await fc.assert(fc.asyncProperty(fc.boolean(), fc.nat(99), fc.integer({ min: 1, max: 255 }), law), {
    seed: 1,
    numRuns: 500,
  });
});

test.each([
  [idx(8, [2 ** 31, 2 ** 31], []), /limit of 1 GiB/],
  [gzipSync(idx(14, [2 ** 28], [])), /limit of 1 GiB/],
  [idx(8, [0, 2 ** 32 - 1, 2 ** 32 - 1], []), /limit of 1 GiB/],
  [idx(8, Array(9).fill(1), [0]), /limit of 8/],
  [gzipSync(Buffer.concat([plain, Buffer.alloc(2 ** 23)])), /more than its header says/],
  [Buffer.from('label,pixel'), /not an IDX file/],
  ['no/such/file', /no such file/],
])('states its limits (%#)', (source, message) => expect(data.readIdx(source)).rejects.toThrow(message));
