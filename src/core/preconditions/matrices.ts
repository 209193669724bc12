/** Products, factorisations and diagonals of matrices. */
import type { Preconditions } from './precondition.js';

export const MATRICES: Preconditions = {
  // Where the kernel fails, it leaves the upper triangle unwritten.
  Cholesky: (inputs, attrs, op) => (steps) => [
    steps.one('MatrixBandPart', [steps.one(op, inputs, attrs), steps.constant(-1), steps.constant(0)]),
  ],
};
