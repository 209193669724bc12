/** What the eager interpreter does differently for inputs so small that the engine's overhead is most of the time. */
import type { Attrs } from '../backend/attrs.js';
import { Kernel } from '../backend/kernel.js';
import { sizeOf } from '../base/shapes.js';
import { opNamed, type Op } from './op.js';
import type { Value } from './value.js';

const SMALL_INPUT = 4096;

/** Kernels that would use the thread pool on inputs too small for it. */
export const EAGER_TO_SHARE = /^(Batch)?MatMul|^ResourceApply|Softmax/;

export function isSmall({ shape }: Pick<Value, 'shape'>): boolean {
  return sizeOf(shape) <= SMALL_INPUT;
}

/**
 * A kernel with the same result as the op's on small matrices, if a quicker one exists. oneDNN swaps MatMul for an op
 * of its own on every call, which takes as long as the product; it leaves BatchMatMulV3 alone.
 */
export function kernelForSmall(op: Op, inputs: readonly Value[], attrs: Attrs, device?: string): Kernel | undefined {
  if (op.name !== 'MatMul' || inputs[0].dtype !== 'float32') return undefined;
  const { transpose_a: adj_x, transpose_b: adj_y } = op.withDefaults(attrs);
  const product = opNamed('BatchMatMulV3');
  return new Kernel(product.name, product.encode(inputs, { adj_x, adj_y, Tout: 'float32' }), 1, device, op.name);
}
