/** Bessel functions of orders 0 and 1. */
import type { Float } from '../../base/dtypes.js';
import type { Tensor } from '../../core/tensor.js';
import { special } from './kernel.js';

/** The Bessel function of the first kind, of order 0. */
export function j0<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('j0', 'BesselJ0', x);
}

/** The Bessel function of the first kind, of order 1. */
export function j1<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('j1', 'BesselJ1', x);
}

/** The Bessel function of the second kind, of order 0. */
export function y0<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('y0', 'BesselY0', x);
}

/** The Bessel function of the second kind, of order 1. */
export function y1<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('y1', 'BesselY1', x);
}

/** The modified Bessel function of the first kind, of order 0. */
export function i0<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('i0', 'BesselI0', x);
}

/** `i0(x) * exp(-abs(x))`, without overflow. */
export function i0e<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('i0e', 'BesselI0e', x);
}

/** The modified Bessel function of the first kind, of order 1. */
export function i1<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('i1', 'BesselI1', x);
}

/** `i1(x) * exp(-abs(x))`, without overflow. */
export function i1e<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('i1e', 'BesselI1e', x);
}

/** The modified Bessel function of the second kind, of order 0. */
export function k0<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('k0', 'BesselK0', x);
}

/** `k0(x) * exp(x)`, without underflow. */
export function k0e<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('k0e', 'BesselK0e', x);
}

/** The modified Bessel function of the second kind, of order 1. */
export function k1<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('k1', 'BesselK1', x);
}

/** `k1(x) * exp(x)`, without underflow. */
export function k1e<D extends Float>(x: Tensor<D>): Tensor<D> {
  return special('k1e', 'BesselK1e', x);
}
