/** Elementary functions, applied to each element. */
import type { Differentiable, Real } from '../base/dtypes.js';
import type { Tensor } from '../core/tensor.js';
import { DIFFERENTIABLE, REAL, unary } from './operands.js';

/** e to the power `x`. */
export function exp<D extends Differentiable>(x: Tensor<D>): Tensor<D> {
  return unary('exp', 'Exp', DIFFERENTIABLE, x);
}

/** The natural logarithm. */
export function log<D extends Differentiable>(x: Tensor<D>): Tensor<D> {
  return unary('log', 'Log', DIFFERENTIABLE, x);
}

/** The sine of an angle in radians. */
export function sin<D extends Differentiable>(x: Tensor<D>): Tensor<D> {
  return unary('sin', 'Sin', DIFFERENTIABLE, x);
}

/** The cosine of an angle in radians. */
export function cos<D extends Differentiable>(x: Tensor<D>): Tensor<D> {
  return unary('cos', 'Cos', DIFFERENTIABLE, x);
}

/** The hyperbolic tangent. */
export function tanh<D extends Differentiable>(x: Tensor<D>): Tensor<D> {
  return unary('tanh', 'Tanh', DIFFERENTIABLE, x);
}

/** The logistic function, `1 / (1 + exp(-x))`. */
export function sigmoid<D extends Differentiable>(x: Tensor<D>): Tensor<D> {
  return unary('sigmoid', 'Sigmoid', DIFFERENTIABLE, x);
}

/** `max(x, 0)`. */
export function relu<D extends Real>(x: Tensor<D>): Tensor<D> {
  return unary('relu', 'Relu', REAL, x);
}
