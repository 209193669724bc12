import * as tf from 'tapeflow';
import { argmax, argmin, argsort, cumprod, cumsum, cumulativeLogsumexp, full, grad, jit, logSoftmax } from 'tapeflow';
import { logsumexp, max, median, norm, quantile, segmentMax, segmentMean, segmentMin, segmentProd } from 'tapeflow';
import { segmentSum, softmax, sort, std, tensor, topk, variance, vmap, zeros } from 'tapeflow';
import { describe, expect, test, vi } from 'vitest';
import { expectClose, expectError } from '../support/checks.js';
import { expectNear, f64, sample } from '../support/matrices.js';

const flat = (x) => Array.from(x.data(), Number);
const table = () => tensor([3, 1, 2, 0, 5, 5], { shape: [2, 3] });

describe('totals', () => {
  test('all and any', () => {
    const positive = table().greater(0);
    expect([positive.all().item(), positive.any().item()]).toEqual([false, true]);
    expect(positive.all({ axis: -1, keepDims: true }).toArray()).toEqual([[true], [false]]);
  });

  test('float16 is summed in full precision, in gradients too', () => {
    const eighths = full([80_000, 2], 0.125, { dtype: 'float16' });
    expect(flat(eighths.sum({ axis: 0 }))).toEqual([10_000, 10_000]);
    expect(flat(eighths.mean({ axis: 0 }))).toEqual([0.125, 0.125]);
    expect(eighths.cumsum().data().at(-1)).toBe(20_000);
    const bias = zeros([2], { dtype: 'float16' });
    expect(flat(grad((b) => eighths.add(b).mul(0.125).sum())(bias))).toEqual([10_000, 10_000]);
    for (const op of [tf.raw.Mean, tf.raw.Max]) {
      const scaled = (x) => op({ input: x, reduction_indices: [0, 1] }).mul(40_000);
      expect(grad(scaled)(eighths).data()[0]).toBe(0.25);
    }
  });

  test('running totals', () => {
    expect(cumsum(table()).toArray()).toEqual([3, 4, 6, 6, 11, 16]);
    expect(flat(cumsum(table(), { axis: -1, exclusive: true, reverse: true }))).toEqual([3, 2, 0, 10, 5, 0]);
    expect(flat(cumprod(table(), { axis: 0 }))).toEqual([3, 1, 2, 0, 5, 10]);
    expectNear(cumulativeLogsumexp(table().log(), { axis: 1 }).exp(), cumsum(table(), { axis: 1 }), 1e-6);
    const extremes = [-Infinity, 1, Infinity, Infinity, 2, NaN, 3];
    expect(flat(cumulativeLogsumexp(tensor(extremes)))).toEqual([-Infinity, 1, Infinity, Infinity, Infinity, NaN, NaN]);
  });
});

describe('sums of exponentials', () => {
  test.each([
    [[1000, 1000], 1000 + Math.LN2],
    [[-1000, -1000], -1000 + Math.LN2],
    [[-Infinity, 2], 2],
    [[-Infinity, -Infinity], -Infinity],
    [[Infinity, Infinity, 1], Infinity],
    [[NaN, Infinity], NaN],
    [[], -Infinity],
  ])('logsumexp of %o is %d', (numbers, expected) => {
    expect(logsumexp(f64(numbers)).item()).toBe(expected);
  });

  test.each([0, 1, -1])('softmax and logSoftmax along axis %i', (axis) => {
    const x = sample([2, 3, 4]);
    const expected = x.exp().div(x.exp().sum({ axis, keepDims: true }));
    expectNear(softmax(x.add(800), { axis }), expected);
    expectNear(logSoftmax(x, { axis }), expected.log());
    expectNear(logsumexp(x, { axis }), x.exp().sum({ axis }).log());
  });
});

describe('spread and size', () => {
  test('variance and std', () => {
    expectClose(variance(table(), { axis: 1 }), [2 / 3, 50 / 9]);
    expectClose(std(table(), { axis: 1, ddof: 1 }), [1, Math.sqrt(25 / 3)]);
    expect(variance(tensor([1e7 + 1, 1e7 + 3])).item()).toBe(1);
    expect(variance(tensor([1]), { ddof: 1 }).item()).toBeNaN();
    expectNear(variance(tensor([0, 1, 0, -3], { dtype: 'complex128', shape: [2] })), f64(4));
  });

  test('norms', () => {
    const orders = [1, 2, 3, Infinity];
    const each = (x) => orders.map((ord) => norm(x, { ord }));
    expectClose(each(tensor([3, -4, 0])), [7, 5, Math.cbrt(91), 4]);
    expectClose(each(tensor([3, 4], { dtype: 'complex64', shape: [1] })), [5, 5, 5, 5]);
    expectClose(each(zeros([0])), [0, 0, 0, 0]);
    expect(each(tensor([Infinity, 1])).map((x) => x.item())).toEqual(orders.map(() => Infinity));
    expectClose(norm(tensor([300, 400], { dtype: 'float16' })), 500);
    expectClose(norm(tensor([1e5, 1]), { ord: 100 }), 1e5);
  });

  test('quantiles', () => {
    expect(median(table()).item()).toBe(2.5);
    expect(median(table(), { axis: 1, keepDims: true }).toArray()).toEqual([[2], [5]]);
    const quartiles = quantile(table(), [0, 0.25, 1], { axis: 1 });
    expect([quartiles.shape, flat(quartiles)]).toEqual([
      [3, 2],
      [1, 0, 1.5, 2.5, 3, 5],
    ]);
    expect(median(tensor([1, 2, NaN, 3, 4])).item()).toBeNaN();
    expect(flat(quantile(tensor([1, Infinity, Infinity]), [0, 0.25, 0.75]))).toEqual([1, Infinity, Infinity]);
  });
});

describe('order', () => {
  test('argmax and argmin give the first of equals, or the first NaN', () => {
    expect([argmax(table()).item(), argmin(table()).item()]).toEqual([4, 3]);
    expect(argmax(table(), { axis: -1, keepDims: true }).toArray()).toEqual([[0], [1]]);
    expect(argmin(table(), { keepDims: true }).toArray()).toEqual([[3]]);
    for (const f of [argmax, argmin]) expect(f(tensor([1, NaN, 3, NaN, 0])).item()).toBe(1);
    expect(argmax(f64([-Infinity, -Number.MAX_VALUE])).item()).toBe(1);
  });

  test.each(['float16', 'bfloat16', 'float32', 'float64'])('%s sorts stably, with NaN as the largest', (dtype) => {
    const x = tensor([2, NaN, -Infinity, 0, -0, Infinity, NaN, -1, 2], { dtype });
    // Negating sets the sign bit of a NaN.
    for (const same of [x, x.neg().mul(-1)]) {
      expect(flat(argsort(same))).toEqual([2, 7, 3, 4, 0, 8, 5, 1, 6]);
      expect(flat(argsort(same, { descending: true }))).toEqual([1, 6, 5, 0, 8, 3, 4, 7, 2]);
    }
    expect(flat(topk(x, 3).values)).toEqual([NaN, NaN, Infinity]);
    expect(flat(topk(x, 2, { largest: false }).indices)).toEqual([2, 7]);
  });

  test.each([
    ['int8', [-128, -1, 0, 127]],
    ['uint8', [0, 1, 128, 255]],
    ['int64', [-(2n ** 63n), 0n, 2n ** 63n - 2n, 2n ** 63n - 1n]],
    ['uint64', [0n, 1n, 2n ** 63n, 2n ** 64n - 1n]],
  ])('%s sorts over its whole range', (dtype, [a, b, c, d]) => {
    expect(sort(tensor([d, a, c, b], { dtype })).toArray()).toEqual([a, b, c, d]);
  });

  test('a long line with many ties sorts as an array does', () => {
    const x = sample([3000], 'float32').mul(10).cast('int32').cast('float32');
    const numbers = flat(x);
    const expected = numbers.map((_, at) => at).sort((a, b) => numbers[b] - numbers[a]);
    expect(flat(argsort(x, { descending: true }))).toEqual(expected);
    for (const k of [1, 700]) expect(flat(topk(x, k).indices)).toEqual(expected.slice(0, k));
  });

  test('along another axis', () => {
    expect(flat(sort(table(), { axis: 0 }))).toEqual([0, 1, 2, 3, 5, 5]);
    const { values, indices } = topk(table(), 1, { axis: 0 });
    expect([values.toArray(), indices.toArray()]).toEqual([[[3, 5, 5]], [[0, 1, 1]]]);
  });
});

describe('segments', () => {
  test.each([
    [segmentSum, [3, 0, 6, 0]],
    [segmentMean, [3, 0, 3, 0]],
    [segmentProd, [3, 1, 8, 1]],
    [segmentMax, [3, -Infinity, 4, -Infinity]],
    [segmentMin, [3, Infinity, 2, Infinity]],
  ])('%o leaves out negative ids, and keeps NaN', (f, expected) => {
    const [x, ids] = [tensor([2, 3, NaN, 4]), [2, 0, -7, 2]];
    expect(flat(f(x, ids, { numSegments: 4 }))).toEqual(expected);
    expect(flat(f(x, ids))).toEqual(expected.slice(0, 3));
    expect(flat(f(x.reshape([2, 2, 1]), tensor(ids, { dtype: 'int64', shape: [2, 2] })))).toEqual(expected.slice(0, 3));
    expect(flat(f(x, [0, 0, 0, 0]))).toEqual([NaN]);
    expect(f(zeros([0, 2]), []).shape).toEqual([0, 2]);
  });

  test('under vmap, an id out of range does not reach the next example', () => {
    const each = vmap((ids) => segmentSum(tensor([1, 2]), ids, { numSegments: 2 }));
    const ids = (numbers) => tensor(numbers, { dtype: 'int32', shape: [2, 2] });
    expect(flat(each(ids([1, 1, -1, 0])))).toEqual([0, 3, 2, 0]);
    expect(() => each(ids([0, 2, 0, 0]))).toThrow('out of range');
  });
});

test.each([
  [() => max(table(), { keepDims: 1 }), 'keepDims must be'],
  [() => tf.all(table()), 'must be bool'],
  [() => softmax(tensor(1)), 'out of range for rank 0'],
  [() => logsumexp(table().cast('int32')), 'must be floating-point'],
  [() => cumsum(table(), { axis: [0, 1] }), 'cumsum: axis \\[ 0, 1 \\] is out of range'],
  [() => cumprod(table(), { reverse: 'yes' }), 'reverse must be'],
  [() => argmax(zeros([2, 0]), { axis: 1 }), 'an empty axis'],
  [() => argmin(table(), { axis: [0, 1] }), 'one axis'],
  [() => variance(table(), { ddof: -1 }), 'ddof must be'],
  [() => std(table(), { unbiased: true }), 'the options are axis, keepDims, ddof'],
  [() => norm(table(), { ord: 0.5 }), 'at least 1'],
  [() => topk(table(), 4), 'k is 4, but axis 1 has size 3'],
  [() => topk(table(), 1.5), 'whole number'],
  [() => sort(table(), { descending: 1 }), 'descending must be'],
  [() => quantile(table(), 50), 'at most 1'],
  [() => quantile(table(), []), 'at least one'],
  [() => median(zeros([0])), 'an empty axis'],
  [() => segmentSum(table(), [0, 0, 1]), 'must begin with'],
  [() => segmentSum(table(), [0, 2], { numSegments: 2 }), 'out of range'],
  [() => segmentSum(table(), [0, 1], { numSegments: 2 ** 40 }), 'numSegments must be'],
  [() => jit((ids) => segmentSum(table(), ids))(tensor([0, 1], { dtype: 'int32' })), 'give numSegments'],
])('bad arguments %#', (call, message) => expectError(call, expect.any(String), message));

const ALONG_AXIS = `sum mean prod max min argmax argmin cumsum cumprod cumulativeLogsumexp logsumexp softmax logSoftmax
  variance std norm sort argsort median`.split(/\s+/);
const rowIds = (x) => Array.from({ length: x.shape[0] }, (_, row) => row % 2);
const calls = {
  ...Object.fromEntries(ALONG_AXIS.map((name) => [name, (x) => tf[name](x, { axis: 1 })])),
  'norm of order 3': (x) => norm(x, { axis: 1, ord: 3 }),
  topk: (x) => tf.scope(() => topk(x, 2, { axis: 1 }).values),
  ...Object.fromEntries(
    [segmentSum, segmentMean, segmentProd, segmentMax, segmentMin].map((f) => [
      f.name,
      (x) => f(x, rowIds(x), { numSegments: 2 }),
    ]),
  ),
};

describe.each(Object.entries(calls))('%s', (_, f) => {
  const slope = grad((x) => f(x).cast('float64').add(x.sum()).sin().sum());

  test('is the same under jit and vmap, which does not loop, and frees its temporaries', () => {
    const warn = vi.spyOn(process, 'emitWarning');
    const xs = sample([2, 3, 4, 2]);
    for (const g of [f, slope]) {
      const expected = tf.stack(tf.unstack(xs).map((x) => g(x)));
      expectNear(jit(vmap((x) => g(x)))(xs), expected);
    }
    expect(warn).not.toHaveBeenCalled();
    warn.mockRestore();
    tf.scope(() => {
      const before = tf.memory().tensors;
      f(xs).dispose();
      expect(tf.memory().tensors).toBe(before);
    });
  });

  test('takes rank 10, and empty axes that it does not reduce', () => {
    const x = sample([3, 2, 2, 2, 2, 2, 2, 2, 2, 2]);
    for (const g of [f, slope]) expectNear(g(x).flatten(), g(x.reshape([3, 2, 256])).flatten());
    for (const g of [f, slope]) expect(g(zeros([2, 3, 0], { dtype: 'float64' })).size).toBe(0);
  });
});
