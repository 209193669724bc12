import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FileError, Rng, data, raw, tensor, zeros } from 'tapeflow';
import { expect, test } from 'vitest';
import { inTemporaryFolder } from '../support/child.js';
import { expectClose } from '../support/close.js';

const noise = (shape) => new Rng(0).integers(shape, { max: 256 }).cast('uint8');
const orange = tensor([250, 120, 10], { dtype: 'uint8' }).broadcastTo([8, 16, 3]);
const saved = (save) =>
  inTemporaryFolder(async (folder) => {
    await save(join(folder, 'new', 'picture'));
    return readFileSync(join(folder, 'new', 'picture'));
  });
const png = (image) => saved((path) => data.writePng(path, image));
const jpeg = (image) =>
  saved((filename) => raw.WriteFile({ filename: tensor(filename), contents: raw.EncodeJpeg({ image }) }));

test.each([1, 2, 3, 4])('a PNG of %i channels comes back exactly', async (channels) => {
  const image = noise([3, 5, channels]);
  expect((await data.readImage(await png(image))).toArray()).toEqual(image.toArray());
});

test('reads JPEG, and converts channels', async () => {
  const image = await data.readImage(await jpeg(orange));
  expect(image.shape).toEqual([8, 16, 3]);
  expectClose(image.cast('float32').sub(orange.cast('float32')), zeros([8, 16, 3]), 2);
  expect((await data.readImage(await jpeg(orange), { channels: 1 })).shape).toEqual([8, 16, 1]);
  const grey = await png(tensor([[7]], { dtype: 'uint8' }));
  expect((await data.readImage(grey, { channels: 3 })).toArray()).toEqual([[[7, 7, 7]]]);
});

test('refuses what is cut short, too large or no image', async () => {
  for (const file of [await png(noise([16, 16, 3])), await jpeg(noise([16, 16, 3]))]) {
    for (const length of [0, 3, 20, 40, file.length >> 1])
      await expect(data.readImage(file.subarray(0, length))).rejects.toThrow(FileError);
  }
  const huge = await png(orange);
  huge.writeUInt32BE(2 ** 30, 16);
  await expect(data.readImage(huge)).rejects.toThrow(/past the limit/);
  await expect(png(zeros([2, 2]))).rejects.toThrow(/uint8/);
  await expect(png(noise([2, 2, 5]))).rejects.toThrow(/channels/);
});

test('a path that is no text is refused', async () => {
  await expect(data.writePng(Symbol('s') as any, zeros([2, 2], { dtype: 'uint8' }))).rejects.toThrow(/expected a path/);
});
