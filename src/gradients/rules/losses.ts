import { GradientError } from '../../base/errors.js';
import { mul } from '../../ops/arithmetic.js';
import { raw } from '../../ops/raw.js';
import { expandDims } from '../../ops/shape.js';
import { rule, type AnyRule } from '../rule.js';

export const lossRules: AnyRule[] = [
  rule(raw.SparseSoftmaxCrossEntropyWithLogits).wrt('features', ['backprop'], (g, { backprop }) => {
    if (g.backprop) throw new GradientError('SparseSoftmaxCrossEntropyWithLogits', 'it has no second-order rule');
    return g.loss && mul(expandDims(g.loss, { axis: 1 }), backprop);
  }),
];
