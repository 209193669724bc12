import type { AnyTensor } from '../../core/tensor.js';
import { conj } from '../../ops/conversion.js';
import { raw } from '../../ops/raw.js';
import { multilinear, type AnyRule } from '../rule.js';

function product(a: AnyTensor, b: AnyTensor, transpose_a: boolean, transpose_b: boolean): AnyTensor {
  return raw.MatMul({ a, b, transpose_a, transpose_b });
}

function batchProduct(x: AnyTensor, y: AnyTensor, adj_x: boolean, adj_y: boolean): AnyTensor {
  return raw.BatchMatMulV2({ x, y, adj_x, adj_y });
}

export const matmulRules: AnyRule[] = [
  multilinear(raw.MatMul)
    .wrt('a', ['b'], (g, { b }, { transpose_a, transpose_b }) =>
      transpose_a ? product(conj(b), g, transpose_b, true) : product(g, conj(b), false, !transpose_b),
    )
    .wrt('b', ['a'], (g, { a }, { transpose_a, transpose_b }) =>
      transpose_b ? product(g, conj(a), true, transpose_a) : product(conj(a), g, !transpose_a, false),
    ),
  multilinear(raw.BatchMatMulV2)
    .broadcasts()
    .wrt('x', ['y'], (g, { y }, { adj_x, adj_y }) =>
      adj_x ? batchProduct(y, g, adj_y, true) : batchProduct(g, y, false, !adj_y),
    )
    .wrt('y', ['x'], (g, { x }, { adj_x, adj_y }) =>
      adj_y ? batchProduct(g, x, true, adj_x) : batchProduct(x, g, !adj_x, false),
    ),
];
