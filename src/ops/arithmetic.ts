/** Elementwise arithmetic. Operands broadcast as in NumPy. */
import type { Differentiable, Numeric, Real } from '../base/dtypes.js';
import { ShapeError } from '../base/errors.js';
import { sameShape } from '../base/shapes.js';
import { apply } from '../core/apply.js';
import type { Tensor } from '../core/tensor.js';
import { identity } from './identity.js';
import { DIFFERENTIABLE, NUMERIC, REAL, binary, checkList, unary, type Operand } from './operands.js';

/** `a + b`. */
export function add<D extends Numeric = 'float32'>(a: Operand<D>, b: Operand<D>): Tensor<D> {
  return binary('add', 'AddV2', NUMERIC, a, b);
}

/** `a - b`. */
export function sub<D extends Numeric = 'float32'>(a: Operand<D>, b: Operand<D>): Tensor<D> {
  return binary('sub', 'Sub', NUMERIC, a, b);
}

/** `a * b`. */
export function mul<D extends Numeric = 'float32'>(a: Operand<D>, b: Operand<D>): Tensor<D> {
  return binary('mul', 'Mul', NUMERIC, a, b);
}

/** `a / b`. */
export function div<D extends Differentiable = 'float32'>(a: Operand<D>, b: Operand<D>): Tensor<D> {
  return binary('div', 'RealDiv', DIFFERENTIABLE, a, b);
}

/** `a` to the power `b`. */
export function pow<D extends Numeric = 'float32'>(a: Operand<D>, b: Operand<D>): Tensor<D> {
  return binary('pow', 'Pow', NUMERIC, a, b);
}

/** The larger of `a` and `b`. */
export function maximum<D extends Real = 'float32'>(a: Operand<D>, b: Operand<D>): Tensor<D> {
  return binary('maximum', 'Maximum', REAL, a, b);
}

/** The smaller of `a` and `b`. */
export function minimum<D extends Real = 'float32'>(a: Operand<D>, b: Operand<D>): Tensor<D> {
  return binary('minimum', 'Minimum', REAL, a, b);
}

/** `-x`. */
export function neg<D extends Numeric>(x: Tensor<D>): Tensor<D> {
  return unary('neg', 'Neg', NUMERIC, x);
}

/** `x * x`. */
export function square<D extends Numeric>(x: Tensor<D>): Tensor<D> {
  return unary('square', 'Square', NUMERIC, x);
}

/** The square root. */
export function sqrt<D extends Differentiable>(x: Tensor<D>): Tensor<D> {
  return unary('sqrt', 'Sqrt', DIFFERENTIABLE, x);
}

/** One over the square root. */
export function rsqrt<D extends Differentiable>(x: Tensor<D>): Tensor<D> {
  return unary('rsqrt', 'Rsqrt', DIFFERENTIABLE, x);
}

/** The sum of tensors of one shape. */
export function addN<D extends Numeric>(xs: readonly Tensor<D>[]): Tensor<D> {
  checkList('addN', xs);
  if (!xs.every((x) => sameShape(x.shape, xs[0].shape))) throw new ShapeError('addN', 'the shapes differ', xs);
  return xs.length === 1 ? identity(xs[0]) : apply('AddN', xs, { N: xs.length });
}
