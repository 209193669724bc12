import type { Float } from '../base/dtypes.js';
import { apply } from '../core/apply.js';
import type { Tensor } from '../core/tensor.js';

/** Convolves NHWC images with an HWIO filter. */
export function conv2d<D extends Float>(
  x: Tensor<D>,
  filter: Tensor<D>,
  options: { stride?: number; padding?: 'same' | 'valid'; dilation?: number } = {},
): Tensor<D> {
  const { stride = 1, padding = 'valid', dilation = 1 } = options;
  return apply('Conv2D', [x, filter], {
    strides: [1, stride, stride, 1],
    padding: padding.toUpperCase(),
    dilations: [1, dilation, dilation, 1],
  });
}
