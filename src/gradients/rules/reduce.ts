import { sizeOf, type Shape } from '../../base/shapes.js';
import { integersOf, type AnyTensor } from '../../core/tensor.js';
import { div } from '../../ops/arithmetic.js';
import { raw } from '../../ops/raw.js';
import { broadcastTo, reshape } from '../../ops/shape.js';
import { linear, type AnyRule } from '../rule.js';

/** Repeats a reduced tensor along the axes that were reduced. */
function spread(reduced: AnyTensor, axes: AnyTensor, shape: Shape): AnyTensor {
  if (reduced.rank === 0) return broadcastTo(reduced, shape);
  const gone = integersOf(axes).map((axis) => (axis < 0 ? axis + shape.length : axis));
  return broadcastTo(
    reshape(
      reduced,
      shape.map((size, axis) => (gone.includes(axis) ? 1 : size)),
    ),
    shape,
  );
}

export const reduceRules: AnyRule[] = [
  linear(raw.Sum).wrt('input', ['reduction_indices'], (g, { input, reduction_indices }) =>
    spread(g, reduction_indices, input.shape),
  ),
  linear(raw.Mean).wrt('input', ['reduction_indices'], (g, { input, reduction_indices }) =>
    spread(div(g, sizeOf(input.shape) / g.size), reduction_indices, input.shape),
  ),
];
