// The points that the laws do not draw: ties, infinities, and orders past the second.
import * as tf from 'tapeflow';
import { GradientTape, Tensor, cumprod, cumulativeLogsumexp, grad, hessian, jacobian, logsumexp, max } from 'tapeflow';
import { min, norm, prod, raw, segmentMax, segmentProd, sort, stack, std, unstack } from 'tapeflow';
import { checkGradients } from 'tapeflow/testing';
import { describe, expect, test } from 'vitest';
import { expectNear, f64, sample } from '../support/matrices.js';

const gradient = (f, numbers) => Array.from(grad((x) => f(x).sum())(f64(numbers)).data());
const times = (x, places) => places.map((at) => unstack(x)[at]).reduce((product, factor) => product.mul(factor));

describe.each([[[2, 0, 3, 5]], [[0, 2, 0, 3]], [[0, 0, 0, 0]]])('at %j', (numbers) => {
  test.each([
    ['prod', (x) => prod(x.reshape([2, 2])), [[0, 1, 2, 3]]],
    ['cumprod', cumprod, [[0], [0, 1], [0, 1, 2], [0, 1, 2, 3]]],
    ['segmentProd', (x) => segmentProd(x, [1, 0, 1, 1]), [[1], [0, 2, 3]]],
  ])('%s has the third derivatives of its factors multiplied out', (_, f, groups) => {
    const weights = f64(groups.map((_, index) => index + 1));
    const third = (g) => jacobian(hessian((x) => g(x).mul(weights).sum()))(f64(numbers));
    expectNear(
      third(f),
      third((x) => stack(groups.map((places) => times(x, places)))),
    );
  });
});

test('the gradient of a product survives its underflow', () => {
  expect(gradient(prod, [2 ** -600, 2 ** -600])).toEqual([2 ** -600, 2 ** -600]);
  expect(gradient((x) => cumprod(x).slice(1), [2 ** -600, 2 ** -600])).toEqual([2 ** -600, 2 ** -600]);
});

test('what happens in one segment stays there', () => {
  const ids = [0, 1, -1, 0, 1, -1];
  expect(gradient((x) => segmentProd(x, ids), [2, Infinity, NaN, 3, 0, 1])).toEqual([3, 0, 0, 2, Infinity, 0]);
  expect(gradient((x) => segmentMax(x, ids), [2, NaN, 0, 3, 0, 9])).toEqual([0, 1, 0, 1, 0, 0]);
});

describe('at ties', () => {
  test.each([
    ['max', max, [0, 0.5, 0.5, 0]],
    ['min', min, [0.5, 0, 0, 0.5]],
    ['segmentMax', (x) => segmentMax(x, [0, 0, 0, 1]), [0, 0.5, 0.5, 1]],
    ['SegmentMin', (data) => raw.SegmentMin({ data, segment_ids: [0, 2, 2, 3] }), [1, 0.5, 0.5, 1]],
    ['NthElement', (input) => raw.NthElement({ input, n: 2 }), [0, 0.5, 0.5, 0]],
    ['topk', (x) => tf.topk(x, 1).values, [0, 1, 0, 0]],
    ['TopKV2', (input) => raw.TopKV2({ input, k: 1 })[0], [0, 1, 0, 0]],
  ])('%s', (_, f, expected) => expect(gradient(f, [1, 3, 3, 1])).toEqual(expected));

  test('a NaN that max returns gets the gradient', () => expect(gradient(max, [1, NaN, 3])).toEqual([0, 1, 0]));

  test('an infinite gradient does not reach the losers', () => {
    expect(gradient((x) => max(x).sqrt(), [-1, 0])).toEqual([0, Infinity]);
  });
});

test('a norm or a deviation of 0 has finite derivatives', () => {
  for (const f of [std, ...[1, 2, 3, Infinity].map((ord) => (x) => norm(x, { ord }))]) {
    expect(gradient(f, [0, 0]).map(Math.abs)).toEqual([0, 0]);
    expect(
      hessian(f)(f64([0, 0]))
        .data()
        .every(Number.isFinite),
    ).toBe(true);
  }
});

test.each([
  ['float16', 1e4, 1e-3],
  ['float32', 1e30, 1e-6],
  ['float32', 1e-30, 1e-6],
  ['complex64', 1e30, 1e-6],
  ['complex64', 1e-30, 1e-6],
  ['float64', 1e300, 1e-12],
  ['float64', 1e-300, 1e-12],
])('the gradient of a norm in %s survives the squares of %d', (dtype, size, tolerance) => {
  const slope = grad((x) => norm(x))(f64([3 * size, -4 * size]).cast(dtype));
  expectNear(slope.cast('complex128').real(), [0.6, -0.8], tolerance);
});

test.each([
  ['logsumexp', logsumexp],
  ['cumulativeLogsumexp', (x) => cumulativeLogsumexp(x).slice(-1)],
])('%s gives -Infinity no gradient, to second order', (_, f) => {
  const masked = f64([-Infinity, -Infinity, 700, 700 + Math.log(3)]);
  expectNear(grad(f)(masked), [0, 0, 0.25, 0.75]);
  expectNear(hessian(f)(masked).abs().sum({ axis: 0 }), [0, 0, 0.375, 0.375]);
  expect(gradient(f, [-Infinity, -Infinity])).toEqual([0, 0]);
});

test('the gradient of a sorted vector is dense', () => {
  const [x, tape] = [f64([2, 1]), new GradientTape()];
  tape.watch(x);
  expect(
    tape.gradient(
      tape.record(() => sort(x)),
      x,
    ),
  ).toBeInstanceOf(Tensor);
});

test.each([
  ['logsumexp', 'float64', { axis: 0 }],
  ['softmax', 'float64', { axis: 0 }],
  ['cumulativeLogsumexp', 'float64', { axis: 1, reverse: true }],
  ['variance', 'complex128', { axis: 1, ddof: 1 }],
  ['std', 'float64', { axis: 0, keepDims: true }],
  ['norm', 'complex128', { axis: 1 }],
  ['norm', 'complex128', { ord: 1.5 }],
  ['norm', 'float64', { ord: Infinity }],
  ['sort', 'float64', { axis: 0 }],
  ['median', 'float64', {}],
])('%s of %s with %o has two orders', (name, dtype, options) =>
  checkGradients((x) => tf[name](x, options), [sample([2, 3], dtype)], { order: 2 }),
);

test('max over every other axis of nine has a gradient', () => {
  const x = sample(new Array(9).fill(2));
  const axis = [0, 2, 4, 6, 8];
  expectNear(grad((y) => max(y, { axis }).sum())(x), x.equal(max(x, { axis, keepDims: true })).cast('float64'));
});

test('sort, argsort and topk are methods too', () => {
  const x = f64([2, 3, 1]);
  const found = [x.sort({ descending: true }), x.argsort(), x.topk(2, { largest: false }).values];
  expect(found.map((each) => each.toArray())).toEqual([
    [3, 2, 1],
    [2, 0, 1],
    [1, 2],
  ]);
});
