// Trains a small convolutional network to tell ten kinds of clothing apart.
//   npm start                              on the 6,000 images in examples/data
//   npm start -- --data DIR --epochs 12    on the four IDX files of the whole set
//   npm start -- --eager                   with the same step, not compiled
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { program } from 'commander';
import { AdamW, GradientTape, ProgressBar, cosineDecay, data, jit, nn, relu, scope, warmup } from 'tapeflow';
import type { Tensor } from 'tapeflow';
import { check, count, refuse } from './support/command.js';

const options = program
  .option('--data <folder>', 'where the IDX files are', fileURLToPath(new URL('data', import.meta.url)))
  .option('--epochs <count>', 'passes over the training images', count, 3)
  .option('--eager', 'run without jit')
  .parse()
  .opts<{ data: string; epochs: number; eager?: boolean }>();

async function load(part: 'train' | 't10k') {
  // npm runs scripts in the package's root, and notes where it was called from.
  const folder = resolve(process.env.INIT_CWD ?? '', options.data);
  const file = (name: string) => join(folder, existsSync(join(folder, name)) ? name : `${name}.gz`);
  return {
    images: await data.readIdx(file(`${part}-images-idx3-ubyte`), { dtype: 'uint8' }),
    labels: await data.readIdx(file(`${part}-labels-idx1-ubyte`), { dtype: 'int32' }),
  };
}
const [training, test] = await Promise.all([load('train'), load('t10k')]).catch(refuse);
const train = new data.Loader(training, { batchSize: 64, shuffle: true, dropRemainder: true });

const model = new nn.Sequential([
  (pixels) => pixels.cast('float32').div(127.5).sub(1).expandDims({ axis: -1 }),
  new nn.Conv2d(1, 16, { size: 3, padding: 'same', init: nn.heUniform }),
  nn.maxPool2d,
  relu,
  new nn.Conv2d(16, 32, { size: 3, padding: 'same', init: nn.heUniform }),
  nn.maxPool2d,
  relu,
  (maps) => maps.reshape([-1, 7 * 7 * 32]),
  new nn.Linear(7 * 7 * 32, 128),
  relu,
  new nn.Dropout(0.25),
  new nn.Linear(128, 10),
]);
console.log(model);

const steps = options.epochs * train.length;
const optimizer = new AdamW(model, { learningRate: warmup(cosineDecay(3e-3, { steps }), { steps: 20 }) });

function eagerStep(images: Tensor<'uint8'>, labels: Tensor<'int32'>): Tensor {
  const tape = new GradientTape();
  const loss = tape.record(() => nn.crossEntropy({ logits: model.call(images), labels }).mean());
  optimizer.step(tape.gradient(loss, model));
  return loss;
}
const step = options.eager ? eagerStep : jit(eagerStep);

for (let epoch = 1; epoch <= options.epochs; epoch++) {
  const progress = new ProgressBar(train.length, { label: `epoch ${epoch}/${options.epochs}` });
  for (const { images, labels } of train) scope(() => progress.tick({ loss: step(images, labels) }));
}

model.eval();
let correct = 0;
for (const { images, labels } of new data.Loader(test, { batchSize: 250 })) {
  correct += model.call(images).argmax({ axis: -1 }).equal(labels).cast('int32').sum().item();
}
const accuracy = correct / test.labels.size;
console.log(`test accuracy: ${accuracy.toFixed(3)}`);
check(accuracy >= 0.8, 'the accuracy should be 0.80 or more');
