/** Resident memory over 200,000 training steps, in each of the ways in which a loop is written. */
import { Adam, Rng, cosineDecay, jit, nn, raw, scope, tensor, variable, type Schedule, type Tensor } from 'tapeflow';
import { isolated } from '../child/isolated.js';
import { median } from '../child/measure.js';
import type { Target } from '../child/target.js';
import { crossEntropy, perceptron } from '../tapeflow/models.js';
import { descend } from '../tapeflow/steps.js';

const STEPS = 200_000;
const SAMPLES = 400;
/** 50 bytes a step, which is less than the engine's smallest object. */
const FLAT = 5e6;

const rng = new Rng(0);
const batchOf = (size: number): [Tensor, Tensor<'int32'>] => [rng.normal([size, 8]), rng.integers([size], { max: 4 })];

function trainer(learningRate: number | Schedule = 1e-3): (x: Tensor, labels: Tensor<'int32'>) => Tensor {
  const params = [[8, 16], [16], [16, 4], [4]].map((shape) => variable(rng.normal(shape, { std: 0.1 })));
  const optimizer = new Adam(params, { learningRate });
  return (x, labels) => descend(optimizer, params, () => crossEntropy(perceptron(params, x), labels));
}

function onFixedBatch(update: ReturnType<typeof trainer>): () => number {
  const batch = batchOf(16);
  return () => update(...batch).item();
}

const LOOPS: Record<string, () => (step: number) => unknown> = {
  'eager, in scopes': () => {
    const step = onFixedBatch(trainer());
    return () => scope(step);
  },
  'eager, with no scope': () => onFixedBatch(trainer()),
  jitted: () => onFixedBatch(jit(trainer())),
  'eager, 500 batch sizes': () => {
    const update = trainer();
    return (step) => update(...batchOf(1 + (step % 500))).item();
  },
  'jitted, a new batch size every 100 steps': () => {
    const update = jit(trainer());
    return (step) => update(...batchOf(1 + (Math.floor(step / 100) % 100))).item();
  },
  'eager, with a schedule': () => onFixedBatch(trainer(cosineDecay(1e-3, { steps: STEPS }))),
  'jitted, on long strings': () => {
    const table = new nn.Embedding(64, 4, { rng });
    const optimizer = new Adam([table.weight]);
    const update = jit((words: Tensor<'string'>) => {
      const rows = raw.StringToHashBucketFast({ input: words, num_buckets: 64 });
      return descend(optimizer, [table.weight], () => table.call(rows).square().sum());
    });
    return (step) => update(tensor([`${'a long word '.repeat(20)}${step}`, 'short'])).item();
  },
  'a new jitted model every 100 steps': () => {
    let current: () => number;
    return (step) => (step % 100 === 0 ? (current = onFixedBatch(jit(trainer()))) : current)();
  },
};

/** The typical resident bytes in each quarter of the run. */
export function quarters(name: string): number[] {
  const step = LOOPS[name]();
  const samples: number[] = [];
  for (let index = 0; index < STEPS; index++) {
    step(index);
    if (index % (STEPS / SAMPLES) === 0) samples.push(process.memoryUsage.rss());
  }
  return [0, 1, 2, 3].map((quarter) => median(samples.slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4)));
}

export async function probe(): Promise<Target[]> {
  const targets: Target[] = [];
  for (const name of Object.keys(LOOPS)) {
    const [, second, , last] = await isolated<number[]>(import.meta.url, 'quarters', name);
    targets.push(
      { name: `Soak, ${name}: resident at the end`, value: last, unit: 'bytes' },
      { name: `Soak, ${name}: growth over 100,000 steps`, value: last - second, unit: 'bytes', atMost: FLAT },
    );
  }
  return targets;
}
