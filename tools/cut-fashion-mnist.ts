// Cuts the sample in examples/data/ from the full Fashion-MNIST files, such as those of Debian's dataset-fashion-mnist:
//   node --import tsx tools/cut-fashion-mnist.ts /usr/share/datasets/fashion-mnist
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';

const COUNTS = {
  'train-images-idx3-ubyte.gz': 6000,
  'train-labels-idx1-ubyte.gz': 6000,
  't10k-images-idx3-ubyte.gz': 1000,
  't10k-labels-idx1-ubyte.gz': 1000,
};

/** An IDX file has its rank in byte 3, then a big-endian 32-bit size for each axis, then the data. */
function firstItems(idx: Buffer, count: number): Buffer {
  const headerSize = 4 + 4 * idx[3];
  const itemSize = (idx.length - headerSize) / idx.readUInt32BE(4);
  const cut = Buffer.from(idx.subarray(0, headerSize + count * itemSize));
  cut.writeUInt32BE(count, 4);
  return cut;
}

const source = process.argv[2];
if (!source) throw new Error('Name the folder that has the full Fashion-MNIST files');
for (const [name, count] of Object.entries(COUNTS)) {
  const cut = firstItems(gunzipSync(readFileSync(join(source, name))), count);
  writeFileSync(new URL(`../examples/data/${name}`, import.meta.url), gzipSync(cut, { level: 9 }));
}
