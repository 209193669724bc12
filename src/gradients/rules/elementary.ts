import { div, mul, neg } from '../../ops/arithmetic.js';
import { conj } from '../../ops/conversion.js';
import { cos, sin } from '../../ops/elementary.js';
import { raw } from '../../ops/raw.js';
import { elementwise, type AnyRule } from '../rule.js';

export const elementaryRules: AnyRule[] = [
  elementwise(raw.Exp).wrt('x', ['y'], (g, { y }) => mul(g, conj(y))),
  elementwise(raw.Log).wrt('x', ['x'], (g, { x }) => div(g, conj(x))),
  elementwise(raw.Sin).wrt('x', ['x'], (g, { x }) => mul(g, conj(cos(x)))),
  elementwise(raw.Cos).wrt('x', ['x'], (g, { x }) => neg(mul(g, conj(sin(x))))),
  elementwise(raw.Relu).wrt('features', ['activations'], (g, { activations }) =>
    raw.ReluGrad({ gradients: g, features: activations }),
  ),
  elementwise(raw.ReluGrad)
    .wrt('gradients', ['features'], (g, { features }) => raw.ReluGrad({ gradients: g, features }))
    .zero('features'),
];
