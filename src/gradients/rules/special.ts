import type { AnyTensor } from '../../core/tensor.js';
import { mul, neg, square } from '../../ops/arithmetic.js';
import { exp } from '../../ops/elementary.js';
import { raw } from '../../ops/raw.js';
import { elementwise, type AnyRule } from '../rule.js';

const ERF_SLOPE = 2 / Math.sqrt(Math.PI);

const bell = (x: AnyTensor, height: number): AnyTensor => mul(exp(neg(square(x))), height);

export const specialRules: AnyRule[] = [
  elementwise(raw.Erf).wrt('x', ['x'], (g, { x }) => mul(g, bell(x, ERF_SLOPE))),
  elementwise(raw.Erfc).wrt('x', ['x'], (g, { x }) => mul(g, bell(x, -ERF_SLOPE))),
];
