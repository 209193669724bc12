/** Products with a logarithm, as entropies and log-likelihoods have. */
import type { Differentiable } from '../../base/dtypes.js';
import type { Tensor } from '../../core/tensor.js';
import { DIFFERENTIABLE, binary, type Operand } from '../operands.js';

/** `x * log(y)`, and 0 where `x` is 0. */
export function xlogy<D extends Differentiable = 'float32'>(x: Operand<D>, y: Operand<D>): Tensor<D> {
  return binary('xlogy', 'Xlogy', DIFFERENTIABLE, x, y);
}

/** `x * log1p(y)`, and 0 where `x` is 0. */
export function xlog1py<D extends Differentiable = 'float32'>(x: Operand<D>, y: Operand<D>): Tensor<D> {
  return binary('xlog1py', 'Xlog1py', DIFFERENTIABLE, x, y);
}
