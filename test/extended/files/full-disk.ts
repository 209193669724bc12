// Writes to a small disk that is nearly full. It throws at the first thing that is lost or left behind.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkpoint, files, savedModel, tensor } from 'tapeflow';
import { restoredStep, stateAt } from './state.js';

const [disk] = process.argv.slice(2);
const filler = join(disk, 'filler');
const stepIn = async (file) => (await checkpoint.read(file)).get('0').min().item();

const writeFile = (file, step) => checkpoint.write(file, stateAt(step).layers);
const WRITERS = {
  checkpoints: [(path, step) => checkpoint.save(path, stateAt(step), { keep: 1 }), restoredStep],
  'x.safetensors': [writeFile, stepIn],
  'x.npz': [writeFile, stepIn],
  model: [
    (path, step) => {
      const [weights] = stateAt(step).layers;
      return savedModel.save(path, (x) => weights.min().add(x), tensor(0));
    },
    async (path) => (await savedModel.load(path)).signatures.serving_default({ input_0: tensor(0) }).output_0.item(),
  ],
};

function leaveFree(blocks) {
  rmSync(filler, { force: true });
  const { bavail, bsize } = statfsSync(disk);
  writeFileSync(filler, Buffer.alloc((bavail - blocks) * bsize));
}

const listing = () => readdirSync(disk, { recursive: true }).sort();

/** Gives a write one more block each time, so that it runs out in each of its files in turn. Counts the failures. */
async function failuresOf(path, write, read) {
  await write(path, 1);
  for (let blocks = 0; ; blocks++) {
    leaveFree(blocks);
    const before = listing();
    const error = await write(path, 2).then(
      () => undefined,
      (thrown) => thrown,
    );
    assert.equal(await read(path), error ? 1 : 2);
    if (!error) return blocks;
    assert.equal(error.code, 'FILE');
    assert.match(error.message, /no space left/i);
    assert.ok(error.message.startsWith(path), error.message);
    assert.deepEqual(listing(), before);
  }
}

const failures = {};
for (const [name, [write, read]] of Object.entries(WRITERS)) {
  failures[name] = await failuresOf(join(disk, name), write, read);
  rmSync(filler);
}

execFileSync('mount', ['-o', 'remount,bind,ro', disk]);
console.log(JSON.stringify({ failures, readOnly: await files.remove(join(disk, 'model')) }));
