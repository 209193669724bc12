import type { Numeric } from '../base/dtypes.js';
import { ShapeError } from '../base/errors.js';
import { checkOptions } from '../base/options.js';
import { broadcastShapes } from '../base/shapes.js';
import { apply } from '../core/apply.js';
import { scope } from '../core/claim.js';
import type { Tensor } from '../core/tensor.js';
import { NUMERIC, checkKind, checkSameDType } from './operands.js';
import { expandDims, squeeze } from './shape.js';

/** Multiplies the matrices in the last two axes. Leading axes broadcast, and a vector counts as a row on the left or a column on the right. */
export function matmul<D extends Numeric>(a: Tensor<D>, b: Tensor<D>, options?: never): Tensor<D> {
  checkKind('matmul', a, NUMERIC, 'a');
  checkKind('matmul', b, NUMERIC, 'b');
  if (options !== undefined) checkOptions('matmul', options, []);
  if (a.dtype !== b.dtype) checkSameDType('matmul', [a, b]);
  if (a.rank === 0 || b.rank === 0) throw new ShapeError('matmul', 'a scalar is no matrix; use mul', { a, b });
  const columns = a.shape[a.rank - 1];
  const rows = b.shape[Math.max(b.rank - 2, 0)];
  if (columns !== rows) throw new ShapeError('matmul', `a has ${columns} columns but b has ${rows} rows`, { a, b });
  if (a.rank === 2 && b.rank === 2) return apply('MatMul', [a, b]);
  if (b.rank === 1) return scope(() => squeeze(matmul(a, expandDims(b, { axis: 1 })), { axis: -1 }));
  if (a.rank === 1) return scope(() => squeeze(matmul(expandDims(a), b), { axis: -2 }));
  if (!broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2))) {
    throw new ShapeError('matmul', 'the leading axes do not broadcast', { a, b });
  }
  return apply('BatchMatMulV2', [a, b]);
}
