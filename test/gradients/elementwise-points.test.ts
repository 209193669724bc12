/** Derivatives at the points that the laws stay clear of: zeros, ties, kinks and the ends of domains. */
import * as tf from 'tapeflow';
import { grad, hessian, jvp, nn, onesLike, raw, special, tensor } from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { expectClose } from '../support/checks.js';

const f64 = (data) => tensor(data, { dtype: 'float64' });
const complexZero = () => tensor([0, 0], { dtype: 'complex128', shape: [] });

const reverse = (f) => grad((x) => f(x).sum());
const forward = (f) => (x) => jvp(f, x, onesLike(x))[1];

/** Checks the first derivative, the second and so on, in each mode. */
function expectDerivatives(f, at, wanted) {
  for (const derive of [reverse, forward]) {
    let derivative = f;
    const found = wanted.map(() => (derivative = derive(derivative))(f64(at)));
    expectClose(found, wanted, 1e-12);
  }
}

/** A function of two numbers as one of a vector. */
const ofPair = (f) => (pair) => f(...tf.unstack(pair));

describe('at exact zeros', () => {
  test.each([
    [0, [0, 0, 0]],
    [1, [1, 0, 0]],
    [2, [0, 2, 0, 0]],
    [3, [0, 0, 6, 0]],
    [2.5, [0, 0]],
  ])('x ** %d', (exponent, wanted) => {
    for (const given of [exponent, f64(exponent)]) expectDerivatives((x) => x.pow(given), 0, wanted);
  });

  test('a power feeds another function', () => {
    expectDerivatives(
      (x) =>
        x
          .pow(0)
          .add(x.pow(1))
          .add(x.pow(f64(2)))
          .square(),
      0,
      [2, 6, 12],
    );
  });

  test('a complex power', () => {
    const slope = (exponent) => grad((z) => raw.Pow({ x: z, y: exponent }).real());
    expectClose(
      [0, 1, 2].map((exponent) => slope(exponent)(complexZero())),
      [0, 0, 1, 0, 0, 0],
      0,
    );
    expectClose(grad((z) => slope(2)(z).real())(complexZero()), [2, 0], 0);
  });

  test.each([
    ['an exponent of 0', tf.pow, [2, 0], [0, 0.5, 0.5, Math.LN2 ** 2]],
    ['a base of 1', tf.pow, [1, 3], [6, 1, 1, 0]],
    ['a base of 0', tf.pow, [0, 2], [2, 0, 0, 0]],
    ['xlogy', special.xlogy, [0, 2], [0, 0.5, 0.5, 0]],
    ['xlog1py', special.xlog1py, [0, 1], [0, 0.5, 0.5, 0]],
    ['Xdivy', (x, y) => raw.Xdivy({ x, y }), [0, 2], [0, -0.25, -0.25, 0]],
    ['MulNoNan', (x, y) => raw.MulNoNan({ x, y }), [3, 0], [0, 1, 1, 0]],
    ['divNoNan', tf.divNoNan, [0, 2], [0, -0.25, -0.25, 0]],
    ['divNoNan by 0', tf.divNoNan, [3, 0], [0, 0, 0, 0]],
    ['logaddexp on a tie', tf.logaddexp, [0, 0], [0.25, -0.25, -0.25, 0.25]],
  ])('the Hessian with %s', (_, f, at, wanted) => expectClose(hessian(ofPair(f))(f64(at)), wanted, 1e-14));

  test.each([
    ['xlogy', (y) => special.xlogy(0, y), 0],
    ['xlog1py', (y) => special.xlog1py(0, y), -1],
    ['Xdivy', (y) => raw.Xdivy({ x: 0, y }), 0],
    ['MulNoNan', (x) => raw.MulNoNan({ x, y: 0 }), Infinity],
    ['0 ** y', (y) => tf.pow(0, y), 2],
  ])('%s is constant while its factor is 0', (_, f, at) => expectDerivatives(f, at, [0, 0, 0]));

  test('a cotangent of 0 keeps the second order', () => {
    const mixed = (f) => grad((scale) => grad((x) => f(x).mul(scale))(f64(4)))(f64(0));
    const functions = [tf.sqrt, tf.rsqrt, tf.reciprocal, (x) => x.pow(f64(3)), (x) => special.xlogy(x, Math.E)];
    expectClose(functions.map(mixed), [0.25, -1 / 16, -1 / 16, 48, 1], 1e-14);
  });
});

describe('where the formula is 0 / 0 or 0 * Infinity', () => {
  test.each([
    ['j1', special.j1, 0, [1 / 2, 0, -3 / 8]],
    ['j0', special.j0, 0, [0, -1 / 2, 0]],
    ['i1', special.i1, 0, [1 / 2, 0, 3 / 8]],
    ['i1e', special.i1e, 0, [1 / 2, 0]],
    ['spence', special.spence, 1, [-1, 1 / 2, -2 / 3]],
    ['gammainc(1, x)', (x) => special.gammainc(1, x), 0, [1, -1, 1]],
    ['gammaincc(2, x)', (x) => special.gammaincc(2, x), 0, [0, -1, 2]],
    ['gammainc(3, x)', (x) => special.gammainc(3, x), Infinity, [0, 0]],
    ['betainc(1, 2, x)', (x) => special.betainc(1, 2, x), 0, [2, -2]],
    ['betainc(1, 2, x)', (x) => special.betainc(1, 2, x), 1, [0, -2]],
  ])('%s', (_, f, at, wanted) => expectDerivatives(f, at, wanted));
});

describe('far out', () => {
  test.each([
    ['expm1', tf.expm1, -50, Math.exp(-50)],
    ['asinh', tf.asinh, 1e200, 1e-200],
    ['acosh', tf.acosh, 1e200, 1e-200],
    ['atan2', (y) => tf.atan2(y, 1e200), 1e200, 0.5e-200],
    ['atan2', (y) => tf.atan2(y, 1e-200), 1e-200, 0.5e200],
    ['gammainc', (x) => special.gammainc(501, x), 500, (1 - 1 / 6000 + 1 / 72e6) / Math.sqrt(1000 * Math.PI)],
  ])('the slope of %s keeps its precision', (_, f, at, slope) => expectClose(grad(f)(f64(at)).div(slope), 1, 1e-9));
});

describe('conventions', () => {
  test.each([
    ['abs', tf.abs, 0, [0, 0]],
    ['relu', tf.relu, 0, [0, 0]],
    ['relu6', nn.relu6, 0, [0]],
    ['relu6', nn.relu6, 6, [0]],
    ['LeakyRelu', (features) => raw.LeakyRelu({ features, alpha: 0.25 }), 0, [0.25]],
    ['leakyRelu', nn.leakyRelu, 0, [0.01]],
    ['elu', nn.elu, 0, [1, 0]],
    ['elu with alpha', (x) => nn.elu(x, { alpha: 2 }), 0, [1, 0]],
    ['selu', nn.selu, 0, [1.0507009873554805, 0]],
    ['softsign', nn.softsign, 0, [1, 0]],
    ['i0e', special.i0e, 0, [0]],
    ['floor', tf.floor, 1, [0]],
    ['round', tf.round, 0.5, [0]],
    ['sign', tf.sign, 0, [0]],
    ['clip', (x) => x.clip(0, 1), 0, [1]],
    ['clip', (x) => x.clip(0, 1), 1, [1]],
  ])('%s at a kink', (_, f, at, wanted) => expectDerivatives(f, at, wanted));

  test.each([
    ['maximum', tf.maximum, [1, 1], [1, 0]],
    ['minimum', tf.minimum, [1, 1], [1, 0]],
    ['atan2', tf.atan2, [0, 0], [0, 0]],
    ['hypot', tf.hypot, [0, 0], [0, 0]],
    ['pow', tf.pow, [-2, 3], [12, 0]],
    ['mod', tf.mod, [1, 0.1], [1, -9]],
  ])('%s', (_, f, at, wanted) => expectClose(grad(ofPair(f))(f64(at)), wanted, 0));

  test.each([tf.abs, tf.angle, (z) => z.sign().real()])('the gradient is 0 at a complex origin (%#)', (f) => {
    expectClose(grad(f)(complexZero()), [0, 0], 0);
  });

  test('an operand that loses gets 0 of an infinite cotangent', () => {
    const [, pullback] = tf.vjp((x) => x.maximum(0).clip(null, 2), f64([-1, 1, 3]));
    expect(pullback(f64([Infinity, Infinity, Infinity])).toArray()).toEqual([0, Infinity, 0]);
  });
});
