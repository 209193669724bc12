/** Eigenvalues and singular values, and their vectors. */
import { isComplex } from '../../base/dtypes.js';
import type { AnyTensor } from '../../core/tensor.js';
import { add, addN, div, mul, sub } from '../../ops/arithmetic.js';
import { greater, lessEqual, where } from '../../ops/comparison.js';
import { conj } from '../../ops/conversion.js';
import { zerosOf } from '../../ops/creation.js';
import { stopGradient } from '../../ops/identity.js';
import { product } from '../../ops/matmul.js';
import { adjoint, adjointTimes, asColumn, asDType, asRow, columnsOf, diagonalMatrix } from '../../ops/matrices.js';
import { diagonalOf, epsilonOf, identityMatrix, lowerHalf, magnitude, realPart } from '../../ops/matrices.js';
import { rowsOf, timesAdjoint, windowOf } from '../../ops/matrices.js';
import { raw } from '../../ops/raw.js';
import { max, mean } from '../../ops/reduce.js';
import { thinCotangent } from '../full-basis.js';
import { rule, type AnyRule } from '../rule.js';

/** Values that are equal in exact arithmetic come out this many roundings of the largest apart, at most. */
const TIE_ROUNDINGS = 16;

const sizeOf = (x: AnyTensor): AnyTensor => magnitude(stopGradient(x));
const largestOf = (x: AnyTensor): AnyTensor => max(sizeOf(x), { axis: [-2, -1], keepDims: true });

/** 1 / x, but 0 where `skipped`, with derivatives that stay finite there. */
function reciprocalUnless(skipped: AnyTensor, x: AnyTensor): AnyTensor {
  return where(skipped, 0, div(1, where(skipped, 1, x)));
}

/**
 * Makes the division by gaps between `values`. The vectors of tied values turn freely among themselves. A function that
 * does not notice has a numerator of zero there, and gets zero; one that does has no derivative, and gets NaN.
 */
function gapDivision(values: AnyTensor, cotangents: AnyTensor[]): (numerator: AnyTensor, gaps: AnyTensor) => AnyTensor {
  const epsilon = epsilonOf(values.dtype);
  const smallestGap = mul(largestOf(asRow(values)), TIE_ROUNDINGS * epsilon);
  const noise = mul(addN(cotangents.map(largestOf)), Math.sqrt(epsilon));
  return (numerator, gaps) => {
    const tied = lessEqual(sizeOf(gaps), smallestGap);
    const undefinedAt = raw.LogicalAnd({ x: tied, y: greater(sizeOf(numerator), noise) });
    // Added, since forward mode needs a rule that is linear in the cotangent.
    const alarm = asDType(where(undefinedAt, NaN, 0), numerator.dtype);
    return add(mul(numerator, reciprocalUnless(tied, gaps)), alarm);
  };
}

/** At (i, j), value j less value i. */
const differences = (values: AnyTensor): AnyTensor => sub(asRow(values), asColumn(values));
const skewPart = (x: AnyTensor): AnyTensor => mul(sub(x, adjoint(x)), 0.5);
const withoutImaginary = (x: AnyTensor): AnyTensor => asDType(realPart(x), x.dtype);

function offDiagonal(x: AnyTensor): AnyTensor {
  return raw.MatrixSetDiag({ input: x, diagonal: zerosOf({ dtype: x.dtype, shape: x.shape.slice(0, -1) }) });
}

/** The kernel turns each complex eigenvector so that its first element is real, which this takes into the cotangent. */
function withPhaseFixed(g: AnyTensor, v: AnyTensor): AnyTensor {
  const first = conj(windowOf(v, -2, 0, 1));
  const turn = asRow(diagonalOf(skewPart(adjointTimes(v, g))));
  const correction = mul(turn, reciprocalUnless(lessEqual(sizeOf(first), Math.sqrt(epsilonOf(v.dtype))), first));
  return sub(g, windowOf(correction, -2, 0, rowsOf(v)));
}

function hermitianEigenGradient(e: AnyTensor, v: AnyTensor, ge: AnyTensor | null, gv: AnyTensor | null): AnyTensor {
  const terms = ge ? [mul(v, asRow(withoutImaginary(ge)))] : [];
  if (gv) {
    const turn = skewPart(adjointTimes(v, isComplex(v.dtype) ? withPhaseFixed(gv, v) : gv));
    terms.push(product(v, gapDivision(e, [gv])(offDiagonal(turn), differences(e))));
  }
  const whole = timesAdjoint(addN(terms), v);
  // The kernel reads the lower triangle for both.
  return lowerHalf(add(whole, adjoint(whole)));
}

/** The vectors have length 1. The phase of each is arbitrary, and taken to stand still. */
function eigenGradient(e: AnyTensor, v: AnyTensor, ge: AnyTensor | null, gv: AnyTensor | null): AnyTensor {
  // What the eigenvalues' cotangents share acts on the trace, which needs no basis of eigenvectors.
  const shared = ge && mean(ge, { axis: -1, keepDims: true });
  const terms = shared ? [diagonalMatrix(sub(ge, shared))] : [];
  if (gv) {
    const turn = adjointTimes(v, gv);
    const stretch = mul(adjointTimes(v, v), asRow(withoutImaginary(diagonalOf(turn))));
    terms.push(gapDivision(e, [gv])(offDiagonal(sub(turn, stretch)), conj(differences(e))));
  }
  const rest = raw.MatrixSolve({ matrix: v, rhs: timesAdjoint(addN(terms), v), adjoint: true });
  return shared ? add(rest, mul(asColumn(shared), identityMatrix(columnsOf(v), v.dtype))) : rest;
}

/** The phase that a complex pair of vectors shares is arbitrary, and taken to stand still. */
function singularVectorGradient([s, u, v]: readonly AnyTensor[], gu: AnyTensor, gv: AnyTensor): AnyTensor {
  const divide = gapDivision(s, [gu, gv]);
  const [inU, inV] = [adjointTimes(u, gu), adjointTimes(v, gv)];
  const [turnU, turnV] = [skewPart(inU), skewPart(inV)];
  const together = divide(offDiagonal(add(turnU, turnV)), differences(s));
  const apart = divide(sub(turnU, turnV), add(asRow(s), asColumn(s)));
  const within = timesAdjoint(product(u, add(together, apart)), v);
  if (rowsOf(u) > rowsOf(v)) return add(within, timesAdjoint(divide(sub(gu, product(u, inU)), asRow(s)), v));
  if (rowsOf(v) > rowsOf(u)) return add(within, timesAdjoint(u, divide(sub(gv, product(v, inV)), asRow(s))));
  return within;
}

export const spectrumRules: AnyRule[] = [
  rule(raw.SelfAdjointEigV2).wrt('input', ['input', 'e', 'v'], (g, values, { compute_v }) => {
    const { input } = values;
    if (input.shape.includes(0)) return zerosOf(input);
    if (compute_v) return hermitianEigenGradient(values.e, values.v, g.e, g.v);
    return g.e && hermitianEigenGradient(...raw.SelfAdjointEigV2({ input }), g.e, null);
  }),
  rule(raw.Eig).wrt('input', ['input', 'e', 'v'], (g, values, { compute_v, Tout }) => {
    const { input } = values;
    if (input.shape.includes(0)) return zerosOf(input);
    if (compute_v) return asDType(eigenGradient(values.e, values.v, g.e, g.v), input.dtype);
    return g.e && asDType(eigenGradient(...raw.Eig({ input, Tout }), g.e, null), input.dtype);
  }),
  rule(raw.Svd).wrt('input', ['input', 's', 'u', 'v'], (g, values, { compute_uv, full_matrices }) => {
    const { input } = values;
    if (input.shape.includes(0)) return zerosOf(input);
    const count = columnsOf(values.s);
    const gu = compute_uv && g.u ? thinCotangent('Svd', g.u, values.u, count) : null;
    const gv = compute_uv && g.v ? thinCotangent('Svd', g.v, values.v, count) : null;
    // A slice of a full basis would send a cotangent to all of it at the next order.
    const isThin = compute_uv && (!full_matrices || rowsOf(input) === columnsOf(input));
    const [s, u, v] = isThin ? [values.s, values.u, values.v] : raw.Svd({ input });
    const terms = g.s ? [timesAdjoint(mul(u, asRow(withoutImaginary(g.s))), v)] : [];
    if (gu || gv) terms.push(singularVectorGradient([s, u, v], gu ?? zerosOf(u), gv ?? zerosOf(v)));
    return terms.length > 0 ? addN(terms) : null;
  }),
];
