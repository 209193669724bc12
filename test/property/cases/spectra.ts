import { conj, mul, sum } from 'tapeflow';
import { batchOf, dominant, matrixShape, squareShape } from '../matrices.js';
import { cases } from '../record.js';

/** Cancels the sign or phase of each column, which `like` shares. */
const withoutPhase = (vectors, like = vectors) => mul(vectors, conj(sum(like, { axis: -2, keepDims: true })));

const convention =
  'At tied values, the values and the other vectors have their first derivative, and in reverse mode so has a function ' +
  'of a whole eigenspace. A weighted sum of the values also has its `hessian` and `hvp`. All else is NaN, with one gap: ' +
  'reverse mode cannot see that a function uses tied vectors if their cotangents are 0 and those of their values equal. ' +
  'So an off-diagonal element of V log(Λ) Vᴴ at the identity wrongly gets 0.';

const valuesOnly = { after: ([values]) => [values], convention };
const withVectors = { after: ([values, vectors]) => [values, withoutPhase(vectors)], convention };

export default [
  cases('SelfAdjointEigV2', (d) => ({ input: dominant(d, squareShape(d)) }), withVectors),
  cases('SelfAdjointEigV2', (d) => ({ input: dominant(d, squareShape(d)), compute_v: false }), valuesOnly),
  cases('Eig', (d) => ({ input: dominant(d, squareShape(d)), Tout: d.complexDType }), withVectors),
  cases('Eig', (d) => ({ input: dominant(d, squareShape(d)), Tout: d.complexDType, compute_v: false }), valuesOnly),
  cases('Svd', (d) => ({ input: dominant(d, matrixShape(d)) }), {
    after: ([s, u, v]) => [s, withoutPhase(u), withoutPhase(v, u)],
    convention,
  }),
  cases('Svd', (d) => ({ input: dominant(d, matrixShape(d)), compute_uv: false, full_matrices: d.bool() }), valuesOnly),
  cases(
    'Svd',
    (d) => {
      const rows = d.int(2, 3);
      return { input: dominant(d, [...batchOf(d), rows, rows + d.int(-1, 1)]), full_matrices: true };
    },
    { dtypes: ['float32', 'float64'], after: ([s, u, v]) => [s, withoutPhase(u), withoutPhase(v)] },
  ),
];
