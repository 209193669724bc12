import { grad, special, tensor } from 'tapeflow';
import { expect, test } from 'vitest';
import { expectClose, expectError } from '../support/checks.js';

const f64 = (data) => tensor(data, { dtype: 'float64' });

const EULER = 0.5772156649015329;
const [I0, I1, K0, K1] = [1.2660658777520084, 0.565159103992485, 0.42102443824070834, 0.6019072301972346];

/** The name, the leading arguments, the last argument, and a closed form or tabulated value. */
const VALUES: [string, number[], number, number][] = [
  ['erf', [], 1, 0.8427007929497149],
  ['erfc', [], 1, 0.15729920705028513],
  ['erfinv', [], 0.5, 0.4769362762044699],
  ['ndtr', [], 1, 0.8413447460685429],
  ['ndtri', [], 0.75, 0.6744897501960817],
  ['logit', [], 0.75, Math.log(3)],
  ['xlogy', [2], 3, Math.log(9)],
  ['xlog1py', [2], 3, Math.log(16)],
  ['gammaln', [], 5, Math.log(24)],
  ['digamma', [], 1, -EULER],
  ['polygamma', [1], 1, Math.PI ** 2 / 6],
  ['zeta', [4], 1, Math.PI ** 4 / 90],
  ['gammainc', [2], 1, 1 - 2 / Math.E],
  ['gammaincc', [2], 1, 2 / Math.E],
  ['betaln', [2], 3, -Math.log(12)],
  ['betainc', [2, 3], 0.5, 11 / 16],
  ['dawsn', [], 1, 0.5380795069127684],
  ['expi', [], 1, 1.8951178163559368],
  ['spence', [], 2, -(Math.PI ** 2) / 12],
  ['fresnelSin', [], 1, 0.4382591473903548],
  ['fresnelCos', [], 1, 0.7798934003768228],
  ['j0', [], 1, 0.7651976865579666],
  ['j1', [], 1, 0.4400505857449335],
  ['y0', [], 1, 0.08825696421567696],
  ['y1', [], 1, -0.7812128213002887],
  ['i0', [], 1, I0],
  ['i1', [], 1, I1],
  ['i0e', [], 1, I0 / Math.E],
  ['i1e', [], 1, I1 / Math.E],
  ['k0', [], 1, K0],
  ['k1', [], 1, K1],
  ['k0e', [], 1, K0 * Math.E],
  ['k1e', [], 1, K1 * Math.E],
];

test('every special function has a value here', () => {
  expect(VALUES.map(([name]) => name).sort()).toEqual(Object.keys(special).sort());
});

test.each(VALUES)('%s has its value, and takes half precision both ways', (name, leading, at, value) => {
  const f = (x) => special[name](...leading, x);
  expectClose(f(f64(at)), value, 1e-13);
  for (const dtype of ['float16', 'bfloat16'] as const) {
    const x = tensor(at, { dtype });
    expect(f(x).dtype).toBe(dtype);
    expectClose([f(x), grad(f)(x)], [value, grad(f)(f64(at))], 0.02);
  }
});

test('betainc broadcasts all three operands', () => {
  const result = special.betainc(f64([[1], [2]]), 1, f64([0.5, 0.25]));
  expect(result.shape).toEqual([2, 2]);
  expectClose(result, [0.5, 0.25, 0.25, 0.0625], 1e-14);
});

test('ndtr keeps its precision in the lower tail', () => {
  expectClose(special.ndtr(f64(-10)).div(7.619853024160527e-24), 1, 1e-12);
});

test.each([
  [() => special.j0(tensor([1], { dtype: 'int32' }) as any), 'DTYPE', /^j0: .*floating-point/],
  [() => special.polygamma(1.5, f64(1)), 'ARGUMENT', /^polygamma: n must be a whole number/],
  [() => special.betainc(f64([1, 2]), f64([1, 2, 3]), f64(0.5)), 'SHAPE', /^betainc: the shapes do not broadcast/],
])('bad input is refused (%#)', (call, code, message) => expectError(call, code, message));

test.each([
  ['Zeta', grad((s) => special.zeta(s, 2))],
  ['Betainc', grad((a) => special.betainc(a, 2, f64(0.5)))],
  ['Betainc', grad((b) => special.betainc(2, b, f64(0.5)))],
  ['IgammaGradA', grad(grad((a) => special.gammainc(a, 2)))],
])('a derivative of %s that has no formula throws', (op, derivative) => {
  expectError(() => derivative(f64(3)), 'GRADIENT', new RegExp(`^${op}: there is no formula`));
});
