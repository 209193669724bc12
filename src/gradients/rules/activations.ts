import { abs, add, div, mul, neg, sign } from '../../ops/arithmetic.js';
import { less, where } from '../../ops/comparison.js';
import { sigmoid } from '../../ops/elementary.js';
import { raw } from '../../ops/raw.js';
import { elementwise, rule, type AnyRule } from '../rule.js';

/** An activation whose fused gradient kernel is a mask that can be read off the output. */
function masking(op: typeof raw.Relu, kernel: typeof raw.ReluGrad): AnyRule[] {
  return [
    elementwise(op).wrt('features', ['activations'], (g, { activations }) =>
      kernel({ gradients: g, features: activations }),
    ),
    elementwise(kernel)
      .wrt('gradients', ['features'], (g, { features }) => kernel({ gradients: g, features }))
      .zero('features'),
  ];
}

/** An activation whose slope is its output plus a constant below 0, and constant above. */
function exponential(op: typeof raw.Elu, kernel: typeof raw.EluGrad): AnyRule[] {
  return [
    elementwise(op).wrt('features', ['activations'], (g, { activations }) =>
      kernel({ gradients: g, outputs: activations }),
    ),
    elementwise(kernel)
      .wrt('gradients', ['outputs'], (g, { outputs }) => kernel({ gradients: g, outputs }))
      .wrt('outputs', ['gradients', 'outputs'], (g, { gradients, outputs }) =>
        where(less(outputs, 0), mul(g, gradients), 0),
      ),
  ];
}

export const activationRules: AnyRule[] = [
  ...masking(raw.Relu, raw.ReluGrad),
  ...masking(raw.Relu6, raw.Relu6Grad),
  ...exponential(raw.Elu, raw.EluGrad),
  ...exponential(raw.Selu, raw.SeluGrad),

  elementwise(raw.LeakyRelu).wrt('features', ['features'], (g, { features }, { alpha }) =>
    raw.LeakyReluGrad({ gradients: g, features, alpha }),
  ),
  elementwise(raw.LeakyReluGrad)
    .wrt('gradients', ['features'], (g, { features }, { alpha }) =>
      raw.LeakyReluGrad({ gradients: g, features, alpha }),
    )
    .zero('features'),

  elementwise(raw.Softplus).wrt('features', ['features'], (g, { features }) =>
    raw.SoftplusGrad({ gradients: g, features }),
  ),
  elementwise(raw.SoftplusGrad)
    .wrt('gradients', ['features'], (g, { features }) => raw.SoftplusGrad({ gradients: g, features }))
    .wrt('features', ['gradients', 'features'], (g, { gradients, features }) =>
      mul(mul(g, gradients), mul(sigmoid(features), sigmoid(neg(features)))),
    ),

  elementwise(raw.Softsign).wrt('features', ['features'], (g, { features }) =>
    raw.SoftsignGrad({ gradients: g, features }),
  ),
  elementwise(raw.SoftsignGrad)
    .wrt('gradients', ['features'], (g, { features }) => raw.SoftsignGrad({ gradients: g, features }))
    .wrt('features', ['features', 'backprops'], (g, { features, backprops }) =>
      mul(mul(g, backprops), div(mul(sign(features), -2), add(abs(features), 1))),
    ),

  rule(raw.L2Loss).wrt('t', ['t'], (g, { t }) => mul(g, t)),
];
