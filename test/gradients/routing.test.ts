// The points that finite differences cannot check: ties, infinite gradients, thresholds, and what is kept.
import { describe, expect, test } from 'vitest';
import * as tf from '../../src/index.js';

const { raw, tensor } = tf;
const int64 = (data) => tensor(data, { dtype: 'int64' });

/** The gradient of each of `xs`, when `g` arrives at the result. */
function pulledBack(f, xs, g) {
  const [, pullback] = tf.vjp(
    (inputs) => f(...inputs),
    xs.map((x) => tensor(x)),
  );
  return pullback(tensor(g)).map((gradient) => gradient.toArray());
}

test.each([
  ['max', 5, 1],
  ['min', 1, 5],
])('ties for the %s of a scatter share the gradient', (combine, best, other) => {
  const f = (x, updates) => tf.scatter(x, [0, 0, 1, 1, 1], updates, { combine });
  const xs = [
    [best, other, other],
    [best, best, best, best, other],
  ];
  expect(pulledBack(f, xs, [3, 8, 7])).toEqual([
    [1, 0, 7],
    [1, 1, 4, 4, 0],
  ]);
});

describe('an infinite gradient goes only where its element came from', () => {
  const I = Infinity;
  test.each([
    [
      'scatter',
      (x, u) => tf.scatter(x, [0, 0], u),
      [
        [1, 2],
        [3, 4],
      ],
      [I, 1],
      [
        [0, 1],
        [0, I],
      ],
    ],
    [
      'scatter max',
      (x, u) => tf.scatter(x, [0, 0], u, { combine: 'max' }),
      [
        [1, 2],
        [4, 3],
      ],
      [I, 1],
      [
        [0, 1],
        [I, 0],
      ],
    ],
    ['updateSlice', (x, u) => tf.updateSlice(x, [0], u), [[1, 2], 3], [I, 1], [[0, 1], I]],
    ['pad', (x, value) => tf.pad(x, 1, { value }), [[1], 2], [1, I, 2], [[I], 3]],
    ['oneHot', (on, off) => tf.oneHot(1, 3, { on, off }), [1, 0], [1, I, 2], [I, 3]],
    [
      'einsum',
      (x) => tf.einsum('ii', x),
      [
        [
          [1, 2],
          [3, 4],
        ],
      ],
      I,
      [
        [
          [I, 0],
          [0, I],
        ],
      ],
    ],
    [
      'DynamicStitch',
      (a, b) => raw.DynamicStitch({ indices: [[0, 1], [0]], data: [a, b] }),
      [[1, 2], [3]],
      [I, 1],
      [[0, 1], [I]],
    ],
    [
      'SparseToDense',
      (sparse_values, default_value) =>
        raw.SparseToDense({
          sparse_indices: [1, 1],
          output_shape: [3],
          sparse_values,
          default_value,
          validate_indices: false,
        }),
      [[1, 2], 3],
      [1, I, 2],
      [[0, I], 3],
    ],
  ])('%s', (_, f, xs, g, expected) => expect(pulledBack(f, xs, g)).toEqual(expected));
});

test('a row that no stitch writes gives no gradient', () => {
  const f = (a) => raw.DynamicStitch({ indices: [[2, 0]], data: [a] });
  expect(pulledBack(f, [[1, 2]], [10, 20, 30])).toEqual([[30, 10]]);
});

test('entries that the threshold of SparseAdd drops get no gradient', () => {
  const [a_indices, b_indices, shape] = [int64([[0], [1], [3]]), int64([[1], [2], [3]]), int64([4])];
  const f = (a_values, b_values) =>
    raw.SparseAdd({ a_indices, a_values, a_shape: shape, b_indices, b_values, b_shape: shape, thresh: 0.5 })[1];
  expect(
    pulledBack(
      f,
      [
        [1, 2, 3],
        [-2, 5, 6],
      ],
      [10, 20, 30],
    ),
  ).toEqual([
    [10, 0, 30],
    [0, 20, 30],
  ]);
});

test('indices that an op is told to ignore are ignored by its gradient', () => {
  const given = { indices: [[5], [1]], bad_indices_policy: 'IGNORE' };
  expect(pulledBack((params) => raw.GatherNd({ params, ...given }), [[1, 2]], [10, 20])).toEqual([[0, 20]]);
  for (const [op, own] of [
    ['TensorScatterAdd', 20],
    ['TensorScatterUpdate', 0],
    ['TensorScatterMax', 0],
  ]) {
    const f = (tensor, updates) => raw[op]({ tensor, updates, ...given });
    expect(
      pulledBack(
        f,
        [
          [1, 2],
          [3, 4],
        ],
        [10, 20],
      ),
      op,
    ).toEqual([
      [10, own],
      [0, 20],
    ]);
  }
});

test('a tile of rank 9 differentiates twice', () => {
  const shape = Array(9).fill(2);
  const slope = tf.grad((x) => x.tile(shape).square().sum());
  expect(
    new Set(
      tf
        .grad((x) => slope(x).sum())(tf.ones(shape))
        .data(),
    ),
  ).toEqual(new Set([1024]));
});

test('a gather from a variable by the resource op has a sparse gradient', () => {
  const table = tf.variable(tf.ones([3, 2]));
  const tape = new tf.GradientTape();
  const loss = tape.record(() => raw.ResourceGather({ resource: table, indices: [2, 2], dtype: 'float32' }).sum());
  const gradient = tape.gradient(loss, table);
  expect(gradient.indices.toArray()).toEqual([2, 2]);
  expect(gradient.toDense().toArray()).toEqual([
    [0, 0],
    [0, 0],
    [2, 2],
  ]);
});

test('einsum does not keep the only operand that is tracked', () => {
  const [scale, weights, tape] = [tf.variable(2), tf.ones([2]), new tf.GradientTape()];
  const before = tf.memory().bytes;
  const loss = tf.scope(() => tape.record(() => tf.einsum('ij,j->', tf.ones([50_000, 2]).add(scale), weights)));
  expect(tf.memory().bytes - before).toBeLessThan(1000);
  expect(tape.gradient(loss, scale).item()).toBe(100_000);
});
