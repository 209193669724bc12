import { div, mul, neg } from '../../ops/arithmetic.js';
import { where } from '../../ops/comparison.js';
import { cast, conj } from '../../ops/conversion.js';
import { raw } from '../../ops/raw.js';
import { elementwise, linear, type AnyRule } from '../rule.js';

export const arithmeticRules: AnyRule[] = [
  elementwise(raw.AddV2)
    .wrt('x', [], (g) => g)
    .wrt('y', [], (g) => g),
  elementwise(raw.Sub)
    .wrt('x', [], (g) => g)
    .wrt('y', [], (g) => neg(g)),
  elementwise(raw.Mul)
    .wrt('x', ['y'], (g, { y }) => mul(g, conj(y)))
    .wrt('y', ['x'], (g, { x }) => mul(g, conj(x))),
  elementwise(raw.RealDiv)
    .wrt('x', ['y'], (g, { y }) => div(g, conj(y)))
    .wrt('y', ['y', 'z'], (g, { y, z }) => neg(mul(g, conj(div(z, y))))),
  elementwise(raw.Neg).wrt('x', [], (g) => neg(g)),
  elementwise(raw.Square).wrt('x', ['x'], (g, { x }) => mul(g, mul(conj(x), 2))),
  elementwise(raw.AddN).wrt('inputs', [], (g, { inputs }) => inputs.map(() => g)),
  elementwise(raw.SelectV2)
    .wrt('t', ['condition'], (g, { condition }) => where(condition, g, 0))
    .wrt('e', ['condition'], (g, { condition }) => where(condition, 0, g)),
  linear(raw.Conj).wrt('input', [], (g) => conj(g)),
  linear(raw.Cast).wrt('x', [], (g, { x }) => cast(g, x.dtype)),
];
