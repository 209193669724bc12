import { afterEach, expect, test, vi } from 'vitest';
import { live } from '../../src/core/value.js';
import * as tf from '../../src/index.js';

const counting = (...shape) => tf.arange(shape.reduce((a, b) => a * b, 1)).reshape(shape);
const int32 = (data) => tf.tensor(data, { dtype: 'int32' });

afterEach(() => vi.restoreAllMocks());

// Each takes a [2, 3] matrix and two indices below 2.
const FUNCTIONS = {
  reshape: (x) => x.reshape([-1, 2]).expandDims({ axis: -1 }).squeeze().transpose(),
  join: (x, i) => tf.stack(tf.unstack(tf.concat([x, i.cast('float32').reshape([2, 1])], { axis: -1 })), { axis: 1 }),
  split: (x) => x.split([1], { axis: 1 })[1].split(2)[0],
  rearrange: (x) => tf.roll(x.tile([2, 1]).flip({ axis: 0 }), 1).repeat([1, 0, 2], { axis: 1 }),
  slice: (x) => x.slice(null, '...', '::-2').slice(0, -1),
  updateSlice: (x, i) => tf.updateSlice(x, [':', 1], i.cast('float32')),
  window: (x, i) => tf.raw.Slice({ input: x.tile([2, 1]), begin: i, size: [2, 2] }),
  pad: (x, i) => tf.pad(tf.pad(x, 1, { mode: 'reflect' }), [0, 1], { value: i.cast('float32').sum() }),
  widePad: (x) => tf.pad(x.reshape([2, 1, 1, 1, 1, 3]), [1, 0]),
  gather: (x, i) => x.gather(i).gather(i, { axis: -1 }).gather(i, { batchDims: 1 }),
  gatherNd: (x, i) => tf.gatherNd(x, i).add(tf.gatherNd(x, i.reshape([2, 1]))),
  takeAlongAxis: (x, i) => tf.takeAlongAxis(x, i.reshape([2, 1])),
  scatter: (x, i) => tf.scatter(x, i, x.flip()).add(tf.scatter(x, i, x.flip(), { combine: 'max' })),
  putAlongAxis: (x, i) => tf.putAlongAxis(x, i.reshape([2, 1]), x.slice(':', '2:'), { combine: 'add' }),
  oneHot: (x, i) => tf.oneHot(i, 3, { on: x.slice(0, 1) }).add(tf.oneHot(i.tile(2).slice(':3'), 2, { axis: 0 })),
  einsum: (x, i) => tf.einsum('ij,kj,i,kk->k', x, x, i.cast('float32'), x.slice(':', ':2')),
  sparseMatmul: (x) =>
    tf.sparseMatmul(
      {
        indices: [
          [0, 1],
          [2, 0],
        ],
        values: tf.tensor([2, 3]),
        shape: [3, 2],
      },
      x,
    ),
};

test.each(Object.entries(FUNCTIONS))('%s and its gradient are batched with no loop', (_, f) => {
  const warn = vi.spyOn(process, 'emitWarning');
  const both = (x, i) => [f(x, i), tf.grad((y) => f(y, i).square().sum())(x)];
  const args = [
    counting(3, 2, 3),
    int32([
      [0, 1],
      [1, 1],
      [1, 0],
    ]),
  ];
  for (const inAxes of [
    [0, 0],
    [0, null],
    [null, 0],
  ]) {
    const example = (n) => args.map((arg, at) => arg.gather(inAxes[at] === null ? 1 : n));
    const given = args.map((arg, at) => (inAxes[at] === null ? arg.gather(1) : arg));
    const looped = [0, 1, 2].map((n) => both(...example(n)));
    tf.vmap(both, { inAxes })(...given).forEach((result, output) => {
      expect(result.toArray()).toEqual(looped.map((results) => results[output].toArray()));
    });
  }
  expect(warn.mock.calls).toEqual([]);
});

test.each(Object.entries(FUNCTIONS))('%s takes an empty batch', (_, f) => {
  const { shape } = f(counting(2, 3), int32([0, 1]));
  expect(tf.vmap(f)(tf.zeros([0, 2, 3]), tf.zeros([0, 2], { dtype: 'int32' })).shape).toEqual([0, ...shape]);
});

test('a table that the examples share is not copied, and its gradient stays sparse', () => {
  const table = tf.variable(tf.ones([100_000, 4]));
  const tape = new tf.GradientTape();
  const ids = int32([
    [1, 2],
    [3, 1],
    [5, 6],
  ]);
  const before = (live.peakBytes = live.bytes);
  const gradient = tape.gradient(
    tape.record(() =>
      tf
        .vmap((i) => table.gather(i))(ids)
        .sum(),
    ),
    table,
  );
  // A read of the variable shares its memory, but is counted.
  expect(live.peakBytes - before).toBeLessThan(1.1 * 4 * table.size);
  expect(gradient.indices.toArray()).toEqual([1, 2, 3, 1, 5, 6]);
});

test("an index out of range does not reach another example's rows", () => {
  const [x, i] = [counting(2, 2), int32([[2], [0]])];
  expect(() => tf.vmap((row, at) => row.gather(at))(x, i)).toThrow(tf.EngineError);
  expect(() => tf.vmap((row, at) => tf.scatter(row, at, 1))(x, i)).toThrow(tf.EngineError);
});
