import * as tf from 'tapeflow';
import { abs, angle, clip, complex, floorDivide, full, grad, hypot, logaddexp, mod, pow, tensor, vmap } from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';

const f64 = (data) => tensor(data, { dtype: 'float64' });
const c128 = (...parts) => tensor(parts, { dtype: 'complex128', shape: [parts.length / 2] });
const flat = (x) => Array.from(x.data(), Number);

describe('values', () => {
  const LIKE_MATH = `abs sign sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh atanh
    floor ceil trunc`;

  test.each(LIKE_MATH.split(/\s+/))('%s agrees with Math, and leaves no temporaries', (name) => {
    const points = [-2.5, -0.7, 1e-12, 0.3, 0.9, 7.25].filter((x) => !Number.isNaN(Math[name](x)));
    const x = f64(points);
    const before = tf.memory().tensors;
    const y = tf[name](x);
    expect(tf.memory().tensors).toBe(before + 1);
    expectClose(y, points.map(Math[name]), 1e-14);
  });

  test('functions that Math lacks, or has with other arguments', () => {
    expectClose(tf.acosh(f64([1, 3])), [0, Math.acosh(3)], 1e-15);
    expectClose(tf.atan2(f64([1, -1]), -2), [Math.atan2(1, -2), Math.atan2(-1, -2)], 1e-15);
    expect(flat(tf.reciprocal(f64([4, 0])))).toEqual([0.25, Infinity]);
    expect(flat(tf.divNoNan(f64([1, 1, 0]), f64([4, 0, 0])))).toEqual([0.25, 0, 0]);
  });

  test('round takes halves to the even side', () => {
    expect(flat(tf.round(f64([0.5, 1.5, 2.5, -2.5, 2.6])))).toEqual([0, 2, 2, -2, 3]);
  });

  test('mod has the sign of the divisor, and floorDivide is its quotient', () => {
    const [a, b] = [f64([7, -7, 7, 1]), f64([2, 2, -2, 0.1])];
    expectClose(mod(a, b), [1, 1, -1, 0.1], 1e-15);
    expect(flat(floorDivide(a, b))).toEqual([3, -4, -4, 9]);
    expect(flat(floorDivide(f64([1, -1]), 0))).toEqual([Infinity, -Infinity]);
    expect(flat(floorDivide(tensor([7, -7], { dtype: 'int32' }), 2))).toEqual([3, -4]);
  });

  test('clip takes numbers, tensors and open sides, and keeps NaN', () => {
    const x = f64([-3, 0.5, 3, NaN]);
    expect(flat(clip(x, 0, 1))).toEqual([0, 0.5, 1, NaN]);
    expect(flat(x.clip(null, 1))).toEqual([-3, 0.5, 1, NaN]);
    expect(flat(clip(f64([0, 5]), f64([[1], [6]]), null))).toEqual([1, 5, 6, 6]);
  });

  test('logaddexp and hypot neither overflow nor vanish', () => {
    const [a, b] = [f64([1000, -Infinity, Infinity, -Infinity, NaN]), f64([1000, 2, Infinity, -Infinity, 0])];
    expect(flat(logaddexp(a, b))).toEqual([1000 + Math.LN2, 2, Infinity, -Infinity, NaN]);
    expectClose(logaddexp(f64(0), -40).div(Math.exp(-40)), 1, 1e-15);
    expectClose(hypot(tensor([3e30, 3e-30]), tensor([4e30, 4e-30])).div(tensor([1e30, 1e-30])), [5, 5]);
    expect(hypot(tensor(3, { dtype: 'float16' }), 4).dtype).toBe('float16');
  });

  test('the parts of complex and real numbers', () => {
    const z = complex(f64([3, 0]), -4);
    expect(z.dtype).toBe('complex128');
    expect([z.real(), z.imag(), z.abs(), z.conj()].map(flat)).toEqual([
      [3, 0],
      [-4, -4],
      [5, 4],
      [3, 4, 0, 4],
    ]);
    expectClose([angle(z), z.sign()], [Math.atan2(-4, 3), -Math.PI / 2, 0.6, -0.8, 0, -1], 1e-15);
    const x = f64([2, -2]);
    expect([x.real(), x.imag(), angle(x)].map(flat)).toEqual([
      [2, -2],
      [0, 0],
      [0, Math.PI],
    ]);
  });

  test('a complex 0 to the power 0 is 1', () => {
    expectClose(pow(c128(0, 0, 0, 0), c128(0, 0, 2, 0)), [1, 0, 0, 0], 0);
  });

  test('logic', () => {
    const [a, b] = [tensor([[false], [true]]), tensor([false, true])];
    const results = [a.logicalAnd(b), a.logicalOr(b), tf.logicalXor(a, b), b.logicalNot()];
    expect(results.map((mask) => flat(mask).join(''))).toEqual(['0001', '0111', '0110', '10']);
  });

  test.each([
    [f64([1, NaN, -Infinity]), '010 001 100'],
    [c128(1, 2, 0, NaN, Infinity, 0), '010 001 100'],
    [tensor([1], { dtype: 'int8' }), '0 0 1'],
  ])('isNaN, isInf and isFinite take every numeric dtype (%#)', (x, masks) => {
    expect([tf.isNaN, tf.isInf, tf.isFinite].map((is) => flat(is(x)).join('')).join(' ')).toBe(masks);
  });

  test.each(['int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'uint32', 'uint64'] as const)(
    'whatever is typed to take %s does',
    (dtype) => {
      const x = tensor([0, 3], { dtype });
      const same = [x.abs(), x.neg().neg(), x.floor(), x.ceil(), x.round(), tf.trunc(x), x.relu(), x.real()];
      for (const y of same) expect([y.dtype, ...flat(y)]).toEqual([dtype, 0, 3]);
      const others = [x.sign(), x.pow(2), x.pow(3), x.pow(4), pow(2, x), mod(x, 2), floorDivide(x, 2), x.clip(1, 2)];
      expect(others.map((y) => `${flat(y)}`)).toEqual(['0,1', '0,9', '0,27', '0,81', '1,8', '0,1', '0,1', '1,2']);
      expect(others.filter((y) => y.dtype !== dtype)).toEqual([]);
    },
  );

  test('functions of several ops leave nothing behind', () => {
    const x = f64([1, 2]);
    expectNoLeak(() => [logaddexp(x, 1), hypot(1, x), floorDivide(x, 3), pow(c128(1, 2), 2), clip(x, 0, 1)]);
  });
});

describe('high ranks', () => {
  const [odd, even] = [
    [2, 1, 2, 1, 2, 1, 2],
    [1, 2, 1, 2, 1, 2, 1],
  ];
  const counting = (shape) => tf.arange(shape.reduce((size, each) => size * each)).reshape(shape);
  const widened = (x) => x.broadcastTo([2, 2, 2, 2, 2, 2, 2]);

  test.each([tf.sub, tf.pow, tf.less, complex, tf.special.xlog1py, (a, b) => tf.where(a.greater(5), a, b)])(
    'operands broadcast along alternate axes (%#)',
    (op: any) => {
      const [a, b] = [counting(odd), counting(even)];
      expect(flat(op(a, b))).toEqual(flat(op(widened(a), widened(b))));
    },
  );

  test('and so do their gradients', () => {
    const gradient = grad((a) => a.mul(counting(even)).sum())(counting(odd));
    expect([gradient.shape, flat(gradient)]).toEqual([odd, new Array(16).fill(28)]);
  });

  test('vmap may take a call past the limit', () => {
    const [a, b] = [counting([2, 1, 2, 1, 2, 1]), counting([2, 1, 2, 1, 2])];
    const mapped = vmap((example) => example.sub(b))(a);
    expect(flat(mapped)).toEqual(flat(tf.stack(tf.unstack(a).map((example) => example.sub(b)))));
  });

  test('activations have gradients at rank 9', () => {
    const x = tensor([-1, 1], { shape: [2, 1, 1, 1, 1, 1, 1, 1, 1] });
    const slopes = grad((input) => input.relu().add(tf.nn.softsign(input)).sum());
    expect([slopes(x).shape, flat(slopes(x)), flat(vmap(slopes)(x))]).toEqual([x.shape, [0.25, 1.25], [0.25, 1.25]]);
  });
});

test.each([
  [() => abs(tensor([true]) as any), 'DTYPE', /^abs: .*must be numeric/],
  [() => abs(3 as any), 'ARGUMENT', /^abs: .*must be a tensor/],
  [() => tf.floor(c128(1, 2) as any), 'DTYPE', /^floor: /],
  [() => tf.log2(full([1], 1, { dtype: 'int32' }) as any), 'DTYPE', /^log2: .*cast\(\)/],
  [() => clip(f64([1]), 2, 1), 'ARGUMENT', /^clip: min is 2, which is above max, 1/],
  [() => clip(f64([1]), 2, undefined as any), 'ARGUMENT', /^clip: /],
  [() => clip(f64([1, 2]), f64([1, 2, 3]), null), 'SHAPE', /^clip: the shapes do not broadcast/],
  [() => complex(tensor(1, { dtype: 'float16' }) as any, 0), 'DTYPE', /^complex: .*float32 or float64/],
  [() => hypot(f64(1), tensor(1) as any), 'DTYPE', /^hypot: the dtypes differ/],
  [() => tf.logicalAnd(tensor(true), tensor(1) as any), 'DTYPE', /^logicalAnd: .*must be bool/],
  [() => mod(tensor([1], { dtype: 'int32' }), 0), 'INVALID_ARGUMENT', /division by zero/],
])('bad input is refused (%#)', (call, code, message) => expectError(call, code, message));
