import { Rng, cast, grad, jit, nn, raw, stack, tensor, vmap, zeros } from 'tapeflow';
import { checkGradients } from 'tapeflow/testing';
import { expect, test } from 'vitest';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';

const logits = new Rng(0).normal([3, 5, 4], { dtype: 'float64' });
const batch = {
  labels: [
    [0, 0, 1],
    [2, 1, -1],
    [1, 99, 3],
  ],
  labelLengths: [3, 2, 1],
  logitLengths: [5, 4, 2],
  blank: 3,
};
const loss = (x) => nn.ctcLoss({ logits: x, ...batch });

test('counts the paths that spell the labels', () => {
  const even = (steps, labels) => nn.ctcLoss({ logits: zeros([1, steps, 2]), labels: [labels] }).item();
  expectClose(
    [even(2, [1]), even(3, [1, 1]), even(3, []), even(0, [])],
    [-Math.log(3 / 4), Math.log(8), Math.log(8), 0],
  );
  expect([even(2, [1, 1]), even(0, [1])]).toEqual([Infinity, Infinity]);
});

test("has the value and the gradient of the engine's kernel", () => {
  const [expected, gradient] = raw.CTCLoss({
    inputs: logits.transpose([1, 0, 2]),
    labels_indices: [
      [0, 0],
      [0, 1],
      [0, 2],
      [1, 0],
      [1, 1],
      [2, 0],
    ],
    labels_values: [0, 0, 1, 2, 1, 1],
    sequence_length: batch.logitLengths,
  });
  expectNoLeak(() => expectClose(loss(logits), expected));
  expectClose(grad((x) => loss(x).sum())(logits), gradient.transpose([1, 0, 2]));
  expectClose(loss(cast(logits, 'float16')), expected, 1e-2);
});

test('has a right second order', () => checkGradients(loss, [logits], { order: 2 }));

test('reads no padding, and takes classes that are ruled out', () => {
  const x = tensor([
    [
      [0, 0, -Infinity],
      [NaN, NaN, NaN],
    ],
  ]);
  const total = (given) => nn.ctcLoss({ logits: given, labels: [[1]], logitLengths: [1] }).sum();
  expectClose([total(x), grad(total)(x)], [Math.LN2, 0.5, -0.5, 0, 0, 0, 0]);
});

test('takes its labels as arguments under jit and vmap, where a bad one gives NaN', () => {
  const f = (x, labels) => nn.ctcLoss({ logits: x, labels });
  const gradient = grad((x, labels) => f(x, labels).sum());
  const [a, b, bad] = [
    [[1], [2], [3]],
    [[3], [3], [1]],
    [[1], [0], [4]],
  ].map((rows) => tensor(rows, { dtype: 'int32' }));
  const compiled = jit(gradient);
  expectClose([compiled(logits, a), compiled(logits, b)], [gradient(logits, a), gradient(logits, b)]);
  expectClose(vmap((labels) => f(logits, labels))(stack([a, b])), [f(logits, a), f(logits, b)]);
  expect(Array.from(jit(f)(logits, bad).data(), Number.isNaN)).toEqual([false, true, true]);
});

test('refuses bad arguments', () => {
  const run = (changes) => () => nn.ctcLoss({ logits, ...batch, ...changes });
  expectError(run({ labelLengths: [3, 2, 2] }), 'ARGUMENT', /labels must be from 0 to 3 .* example 2/);
  expectError(run({ blank: 0 }), 'ARGUMENT', /not the blank, 0, .* example 0/);
  expectError(run({ logitLengths: [5, 6, 1] }), 'ARGUMENT', /logitLengths must be from 0 to 5/);
  expectError(run({ labelLengths: [1] }), 'SHAPE', /each of the 3 examples/);
  expectError(run({ labels: [1, 2, 1] }), 'SHAPE', /labels must be \[batch/);
  expectError(run({ logits: zeros([5, 4]) }), 'SHAPE', /\[batch, time, classes\]/);
});
