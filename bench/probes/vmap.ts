/** Eager per-example gradients at batch 64: how many times faster vmap is than a loop over the examples. */
import { grad, scope, vmap } from 'tapeflow';
import type { RawArray } from '../child/data.js';
import { timeInTurns } from '../child/measure.js';
import type { Target } from '../child/target.js';
import { exampleLoss, floats, integers } from '../tapeflow/models.js';
import { dataOf } from '../workloads.js';

const BATCH = 64;

function speedUp(workload: string): number {
  const params = dataOf(workload).params.map(floats);
  const width = params[0].shape[0];
  const [pixels, classes] = dataOf('per-example').inputs;
  const part = ({ values }: RawArray, start: number, length: number, shape: number[]): RawArray => ({
    values: values.subarray(start, start + length),
    shape,
  });
  const images = floats(part(pixels, 0, BATCH * width, [BATCH, width]));
  const labels = integers(classes);
  const examples = Array.from(
    { length: BATCH },
    (_, i) => [floats(part(pixels, i * width, width, [width])), integers(part(classes, i, 1, []))] as const,
  );

  const gradient = grad(exampleLoss);
  const batched = vmap(gradient, { inAxes: [null, 0, 0] });
  const [loop, mapped] = timeInTurns([
    () => scope(() => void examples.map(([x, label]) => gradient(params, x, label))),
    () => scope(() => void batched(params, images, labels)),
  ]);
  return loop / mapped;
}

export function probe(): Target[] {
  return [
    { name: 'Per-example gradients, 784-256-128-10: loop / vmap', value: speedUp('mlp'), unit: 'ratio', atLeast: 1 },
    { name: 'Per-example gradients, 16-32-32-10: loop / vmap', value: speedUp('tiny'), unit: 'ratio', atLeast: 10 },
  ];
}
