import { matmul } from 'tapeflow';
import { range } from '../../../src/base/shapes.js';
import { batchOf, dominant, squareShape, withLarge } from '../matrices.js';
import { cases } from '../record.js';

export default [
  cases('MatrixInverse', (d) => ({ input: dominant(d, squareShape(d)), adjoint: d.bool() })),
  cases('MatrixSquareRoot', (d) => ({ input: dominant(d, squareShape(d)) })),
  cases('MatrixDeterminant', (d) => ({ input: d.real(squareShape(d, 4)) })),
  // Of any rank, since the sum of a product and a matrix of zeros is singular but can move in every direction.
  cases(
    'MatrixDeterminant',
    (d) => {
      const [batch, size] = [batchOf(d), d.int(1, 3)];
      const rank = d.int(0, size - 1);
      const zeros = d.real([...batch, size, size]);
      const input = { ...zeros, data: zeros.data.map(() => 0) };
      return { input, left: d.real([...batch, size, rank]), right: d.real([...batch, rank, size]) };
    },
    { before: ({ input, left, right }) => ({ input: input.add(matmul(left, right)) }) },
  ),
  cases('Adjugate', (d) => {
    const shape = squareShape(d, 4);
    return { matrix: d.real(shape), directions: range(0, d.int(0, 2)).map(() => d.real(shape)) };
  }),
  cases('LogMatrixDeterminant', (d) => {
    const shape = squareShape(d);
    const signs = range(0, shape.at(-1)).map(() => d.pick(2, -2));
    return { input: withLarge(d, shape, (row, column) => (row === column ? signs[row] : 0)) };
  }),
];
