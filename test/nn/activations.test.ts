import { erf, grad, nn, tensor } from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { checkGradients } from 'tapeflow/testing';
import { expectClose, expectError } from '../support/checks.js';

const f64 = (data) => tensor(data, { dtype: 'float64' });

const softplus = (x) => Math.log1p(Math.exp(x));
const ramp = (x) => Math.min(Math.max(x / 6 + 0.5, 0), 1);
const SELU = { scale: 1.0507009873554805, alpha: 1.6732632423543772 };

/** The name, the function, its definition, and its slopes far to the left and far to the right. */
const ACTIVATIONS: [string, any, (x: number) => number, number[]][] = [
  ['relu6', nn.relu6, (x) => Math.min(Math.max(x, 0), 6), [0, 0]],
  ['leakyRelu', nn.leakyRelu, (x) => (x > 0 ? x : 0.01 * x), [0.01, 1]],
  ['leakyRelu with a slope', (x) => nn.leakyRelu(x, { negativeSlope: -0.3 }), (x) => (x > 0 ? x : -0.3 * x), [-0.3, 1]],
  ['elu', nn.elu, (x) => (x > 0 ? x : Math.expm1(x)), [0, 1]],
  ['elu with alpha', (x) => nn.elu(x, { alpha: 2 }), (x) => (x > 0 ? x : 2 * Math.expm1(x)), [0, 1]],
  ['selu', nn.selu, (x) => SELU.scale * (x > 0 ? x : SELU.alpha * Math.expm1(x)), [0, SELU.scale]],
  ['gelu', nn.gelu, (x) => (x * (1 + erf(f64(x / Math.SQRT2)).item())) / 2, [0, 1]],
  [
    'approximate gelu',
    (x) => nn.gelu(x, { approximate: true }),
    (x) => (x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)))) / 2,
    [0, 1],
  ],
  ['silu', nn.silu, (x) => x / (1 + Math.exp(-x)), [0, 1]],
  ['mish', nn.mish, (x) => x * Math.tanh(softplus(x)), [0, 1]],
  ['softplus', nn.softplus, softplus, [0, 1]],
  ['softsign', nn.softsign, (x) => x / (1 + Math.abs(x)), [0, 0]],
  ['logSigmoid', nn.logSigmoid, (x) => -softplus(-x), [1, 0]],
  ['hardSigmoid', nn.hardSigmoid, ramp, [0, 0]],
  ['hardSwish', nn.hardSwish, (x) => x * ramp(x), [0, 1]],
];

describe.each(ACTIVATIONS)('%s', (_, activation, definition, slopes) => {
  const points = [-7, -2.5, -0.25, 0.5, 2, 7];

  test('follows its definition', () => {
    expectClose(activation(f64([0, ...points])), [0, ...points].map(definition), 1e-14);
    expectClose(activation(tensor(points)), points.map(definition));
  });

  test('has the right derivatives', () => checkGradients(activation, [f64(points)], { order: 2 }));

  test.each([
    ['float32', 1e30, 1e-6],
    ['float16', 2e4, 1e-3],
  ] as const)('is stable at large %s inputs', (dtype, size, tolerance) => {
    const x = tensor([-size, size], { dtype });
    const slope = grad((input) => activation(input).sum());
    const curvature = grad((input) => slope(input).sum());
    expectClose(activation(x).div(x), slopes, tolerance);
    expectClose([slope(x), curvature(x)], [...slopes, 0, 0], tolerance);
  });

  test('refuses integers', () => {
    expectError(() => activation(tensor([1], { dtype: 'int32' })), 'DTYPE', /must be floating-point/);
  });
});

test('a closed gate gives 0 at -Infinity', () => {
  const gated = [nn.gelu, nn.silu, nn.mish, nn.hardSwish];
  expect(gated.map((activation) => activation(tensor(-Infinity)).item())).toEqual([0, 0, 0, 0]);
});

test('options are checked', () => {
  const x = tensor([1]);
  expectError(() => nn.leakyRelu(x, { alpha: 0.1 } as any), 'ARGUMENT', /no option "alpha".*negativeSlope/);
  expectError(() => nn.elu(x, { alpha: NaN }), 'ARGUMENT', /alpha must be a finite number/);
  expectError(() => nn.gelu(x, { approximate: 'tanh' } as any), 'ARGUMENT', /approximate must be one of/);
});
