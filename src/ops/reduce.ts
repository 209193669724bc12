/** Reductions over any set of axes. */
import type { Differentiable, Numeric, Real } from '../base/dtypes.js';
import { checkOptions } from '../base/options.js';
import { axesOf, type Axes } from '../base/shapes.js';
import { apply } from '../core/apply.js';
import { vectorValue } from '../core/constants.js';
import type { AnyTensor, Tensor } from '../core/tensor.js';
import { DIFFERENTIABLE, NUMERIC, REAL, checkKind, type Kind } from './operands.js';

/** The options of a reduction. */
export interface ReduceOptions {
  /** The axes to reduce; by default, all. */
  axis?: Axes;
  /** Leaves the reduced axes in place, with size 1. */
  keepDims?: boolean;
}

export function reduce(subject: string, op: string, kind: Kind, x: AnyTensor, options: ReduceOptions): AnyTensor {
  checkKind(subject, x, kind);
  checkOptions(subject, options, ['axis', 'keepDims']);
  const axes = vectorValue(axesOf(subject, options.axis, x));
  return apply(op, [x, axes], options.keepDims ? { keep_dims: true } : undefined);
}

/** The sum. */
export function sum<D extends Numeric>(x: Tensor<D>, options: ReduceOptions = {}): Tensor<D> {
  return reduce('sum', 'Sum', NUMERIC, x, options);
}

/** The mean. */
export function mean<D extends Differentiable>(x: Tensor<D>, options: ReduceOptions = {}): Tensor<D> {
  return reduce('mean', 'Mean', DIFFERENTIABLE, x, options);
}

/** The product. */
export function prod<D extends Numeric>(x: Tensor<D>, options: ReduceOptions = {}): Tensor<D> {
  return reduce('prod', 'Prod', NUMERIC, x, options);
}

/** The largest element. Ties share the gradient equally. */
export function max<D extends Real>(x: Tensor<D>, options: ReduceOptions = {}): Tensor<D> {
  return reduce('max', 'Max', REAL, x, options);
}

/** The smallest element. Ties share the gradient equally. */
export function min<D extends Real>(x: Tensor<D>, options: ReduceOptions = {}): Tensor<D> {
  return reduce('min', 'Min', REAL, x, options);
}
