import { raw } from '../../ops/raw.js';
import { multilinear, rule, type AnyRule } from '../rule.js';

export const convolutionRules: AnyRule[] = [
  multilinear(raw.Conv2D)
    .wrt('input', ['filter'], (g, { input, filter }, attrs) =>
      raw.Conv2DBackpropInput({ input_sizes: input.shape, filter, out_backprop: g, ...attrs }),
    )
    .wrt('filter', ['input'], (g, { input, filter }, attrs) =>
      raw.Conv2DBackpropFilter({ input, filter_sizes: filter.shape, out_backprop: g, ...attrs }),
    ),
  rule(raw.MaxPool).wrt('input', ['input', 'output'], (g, { input, output }, attrs) =>
    raw.MaxPoolGrad({ orig_input: input, orig_output: output, grad: g, ...attrs, data_format: 'NHWC' }),
  ),
];
