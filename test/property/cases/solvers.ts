import { batchOf, dominant, squareShape, withLarge } from '../matrices.js';
import { cases, constant } from '../record.js';

export default [
  cases('MatrixSolve', (d) => {
    const shape = squareShape(d);
    return { matrix: dominant(d, shape), rhs: d.real(shape.with(-1, d.size(2))), adjoint: d.bool() };
  }),
  cases('MatrixTriangularSolve', (d) => {
    const [[left, right], size] = [d.broadcastable(2, batchOf(d)), d.size(3)];
    const [matrix, rhs] = [dominant(d, [...left, size, size]), d.real([...right, size, d.size(2)])];
    return { matrix, rhs, lower: d.bool(), adjoint: d.bool() };
  }),
  cases('BandedTriangularSolve', (d) => {
    const [[left, right], size, lower] = [d.broadcastable(2, batchOf(d).filter(Boolean)), d.int(1, 4), d.bool()];
    const count = d.int(1, size);
    const matrix = withLarge(d, [...left, count, size], (row) => (row === (lower ? 0 : count - 1) ? 2 : 0));
    return { matrix, rhs: d.real([...right, size, d.int(1, 2)]), lower, adjoint: d.bool() };
  }),
  cases('TridiagonalSolve', (d) => {
    const [batch, size] = [batchOf(d), d.size(4)];
    const diagonals = withLarge(d, [...batch, 3, size], (row) => (row === 1 ? 2 : 0));
    return { diagonals, rhs: d.real([...batch, size, d.size(2)]), partial_pivoting: d.bool() };
  }),
  cases('TridiagonalMatMul', (d) => {
    const [batch, size] = [batchOf(d), d.int(1, 4)];
    const diagonal = () => d.real([...batch, 1, size]);
    return {
      superdiag: diagonal(),
      maindiag: diagonal(),
      subdiag: diagonal(),
      rhs: d.real([...batch, size, d.size(2)]),
    };
  }),
  cases(
    'MatrixSolveLs',
    (d) => {
      const shape = [...batchOf(d), d.int(1, 3), d.int(1, 3)];
      const l2_regularizer = d.oneIn(3) ? constant(0, 'float64') : d.as('float64').between([], 0.125, 1);
      return { matrix: dominant(d, shape), rhs: d.real(shape.with(-1, d.int(1, 2))), l2_regularizer, fast: d.bool() };
    },
    { convention: 'Where a least-squares matrix lacks full rank, the gradient is that among matrices of its rank.' },
  ),
];
