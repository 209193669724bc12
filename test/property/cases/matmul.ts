import { batchOf } from '../matrices.js';
import { cases, type Draw } from '../record.js';

function factors(d: Draw, [left, right]: number[][], swapLeft: boolean, swapRight: boolean) {
  const [rows, inner, columns] = [d.size(3), d.size(3), d.size(3)];
  return [
    d.real([...left, ...(swapLeft ? [inner, rows] : [rows, inner])]),
    d.real([...right, ...(swapRight ? [columns, inner] : [inner, columns])]),
  ];
}

export default [
  cases('MatMul SparseMatMul', (d) => {
    const [transpose_a, transpose_b] = [d.bool(), d.bool()];
    const [a, b] = factors(d, [[], []], transpose_a, transpose_b);
    return { a, b, transpose_a, transpose_b };
  }),
  cases('BatchMatMul BatchMatMulV2 BatchMatMulV3', (d, op) => {
    const [adj_x, adj_y, batch] = [d.bool(), d.bool(), batchOf(d)];
    const [x, y] = factors(d, op === 'BatchMatMul' ? [batch, batch] : d.broadcastable(2, batch), adj_x, adj_y);
    return { x, y, adj_x, adj_y, ...(op === 'BatchMatMulV3' && { Tout: d.dtype }) };
  }),
  cases('Cross', (d) => {
    const shape = [...batchOf(d), 3];
    return { a: d.real(shape), b: d.real(shape) };
  }),
];
