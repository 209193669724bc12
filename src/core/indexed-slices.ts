import { isIndex, type DType, type Index } from '../base/dtypes.js';
import { DTypeError, ShapeError } from '../base/errors.js';
import { checkShape, formatShape, sameShape, type Shape } from '../base/shapes.js';
import { apply, applyAll } from './apply.js';
import { scope } from './claim.js';
import { scalarValue } from './constants.js';
import { checkTensor, type AnyTensor, type Tensor } from './tensor.js';

/**
 * A sparse gradient: zeros, except that row `indices[i]` has `values[i]` added to it. An index may repeat.
 * A gather along axis 0 gives one.
 */
export class IndexedSlices<D extends DType = 'float32'> {
  /** One row for each index. */
  readonly values: Tensor<D>;
  /** A vector of row numbers. */
  readonly indices: Tensor<Index>;
  /** The shape of the tensor that this stands for. */
  readonly denseShape: Shape;

  constructor(values: Tensor<D>, indices: Tensor<Index>, denseShape: Shape) {
    checkTensor('IndexedSlices', values, 'values');
    checkTensor('IndexedSlices', indices, 'indices');
    checkShape('IndexedSlices', denseShape);
    if (!isIndex(indices.dtype)) throw new DTypeError('IndexedSlices', 'indices must be int32 or int64', { indices });
    const rows = [indices.shape[0], ...denseShape.slice(1)];
    if (indices.rank !== 1 || denseShape.length === 0 || !sameShape(values.shape, rows)) {
      const problem = `it takes a vector of indices, and for each a row of a tensor of shape ${formatShape(denseShape)}`;
      throw new ShapeError('IndexedSlices', problem, { values, indices });
    }
    this.values = values;
    this.indices = indices;
    this.denseShape = denseShape;
  }

  /** The dtype of the values. */
  get dtype(): D {
    return this.values.dtype;
  }

  /** The same as `denseShape`. */
  get shape(): Shape {
    return this.denseShape;
  }

  /** The whole tensor, with the rows of a repeated index summed. */
  toDense(): Tensor<D> {
    return apply('UnsortedSegmentSum', [this.values, this.indices, scalarValue(this.denseShape[0], 'int32')]);
  }

  /** The same gradient with each index once, in order of first appearance. Do this before anything nonlinear. */
  coalesce(): IndexedSlices<D> {
    return scope(() => {
      const [distinct, positions] = applyAll('Unique', [this.indices]);
      const summed = apply('UnsortedSegmentSum', [this.values, positions, apply('Size', [distinct])]);
      return new IndexedSlices<D>(summed, distinct, this.denseShape);
    });
  }

  /** Frees the values and indices now. */
  dispose(): void {
    this.values.dispose();
    this.indices.dispose();
  }

  /** The same as `dispose()`, for `using`. */
  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** A gradient: dense, sparse, or null where the target does not depend on the source. */
export type Gradient<D extends DType = 'float32'> = Tensor<D> | IndexedSlices<D> | null;

/** A gradient whose dtype is not known to the compiler. */
export type AnyGradient = Gradient<AnyTensor['dtype']>;

export function densify(gradient: NonNullable<AnyGradient>): AnyTensor {
  return gradient instanceof IndexedSlices ? gradient.toDense() : gradient;
}
