import type { Float } from '../base/dtypes.js';
import { apply } from '../core/apply.js';
import type { Tensor } from '../core/tensor.js';

/** The largest element of each window of NHWC images. */
export function maxPool2d<D extends Float>(x: Tensor<D>, options: { size?: number; stride?: number } = {}): Tensor<D> {
  const { size = 2, stride = size } = options;
  return apply('MaxPool', [x], { ksize: [1, size, size, 1], strides: [1, stride, stride, 1], padding: 'VALID' });
}
