/** Products, factorisations and diagonals of matrices. */
import { needRank } from './checks.js';
import type { Preconditions } from './precondition.js';

export const MATRICES: Preconditions = {
  // Where the kernel fails, it leaves the upper triangle unwritten.
  Cholesky: (inputs, attrs, op) => (steps) => [
    steps.one('MatrixBandPart', [steps.one(op, inputs, attrs), steps.constant(-1), steps.constant(0)]),
  ],

  'MatrixSetDiagV2 MatrixSetDiagV3'(inputs, _, op) {
    needRank(op, inputs, 0, 2, Infinity);
    const rank = inputs[0].shape.length;
    needRank(op, inputs, 1, rank - 1, rank);
  },
};
