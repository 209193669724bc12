import type { Float, Index } from '../base/dtypes.js';
import { applyAll } from '../core/apply.js';
import { scope } from '../core/claim.js';
import type { Tensor } from '../core/tensor.js';

/** One loss an example. */
export function crossEntropy<D extends Float>({
  logits,
  labels,
}: {
  logits: Tensor<D>;
  labels: Tensor<Index>;
}): Tensor<D> {
  return scope(() => applyAll('SparseSoftmaxCrossEntropyWithLogits', [logits, labels])[0]);
}
