/** Picking elements by index. */
import type { DType, Index } from '../base/dtypes.js';
import type { Nested } from '../base/host-data.js';
import { checkOptions } from '../base/options.js';
import { axisOf } from '../base/shapes.js';
import { apply } from '../core/apply.js';
import { scope } from '../core/claim.js';
import { scalarValue } from '../core/constants.js';
import { Tensor, checkTensor } from '../core/tensor.js';
import { tensor } from './creation.js';
import { INDEX, checkKind } from './operands.js';
import type { AxisOption } from './shape.js';

/** Indices: an integer tensor, or plain numbers. */
export type Indices = Tensor<Index> | Nested<number> | Int32Array;

/** Plain indices become a tensor, so call this in a scope. */
export function toIndices(subject: string, indices: Indices): Tensor<Index> {
  if (!(indices instanceof Tensor)) return tensor(indices, { dtype: 'int32' });
  checkKind(subject, indices, INDEX, 'the indices');
  return indices;
}

/** Picks slices along an axis (default 0). Along axis 0, the gradient is an {@link IndexedSlices}. */
export function gather<D extends DType>(x: Tensor<D>, indices: Indices, options: AxisOption = {}): Tensor<D> {
  checkTensor('gather', x);
  checkOptions('gather', options, ['axis']);
  const axis = axisOf('gather', options.axis ?? 0, x);
  return scope(() => apply('GatherV2', [x, toIndices('gather', indices), scalarValue(axis, 'int32')]));
}
