import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as tf from '../../src/index.js';

const counting = (...shape) =>
  tf
    .arange(
      shape.reduce((a, b) => a * b, 1),
      { dtype: 'float64' },
    )
    .reshape(shape);

/** The definition: one product for every assignment of the labels. */
function byDefinition(terms, output, sizes, operands) {
  const data = operands.map((x) => x.data());
  const offset = (term, shape, at) =>
    term.reduce((sum, label, axis) => sum * shape[axis] + (at[label] % shape[axis]), 0);
  const shape = output.map((label) => sizes[label]);
  const result = new Float64Array(shape.reduce((a, b) => a * b, 1));
  const visit = ([label, ...rest], at) => {
    if (label) for (let index = 0; index < sizes[label]; index++) visit(rest, { ...at, [label]: index });
    else
      result[offset(output, shape, at)] += terms.reduce(
        (p, term, k) => p * data[k][offset(term, operands[k].shape, at)],
        1,
      );
  };
  visit([...new Set(terms.flat())], {});
  return result;
}

test('agrees with the definition, and so does its gradient', () => {
  const labels = [...'ijkL'];
  const size = fc.constantFrom(2, 3, 1, 2, 3, 0);
  const property = fc.property(
    fc.array(fc.array(fc.constantFrom(...labels), { maxLength: 3 }), { minLength: 1, maxLength: 4 }),
    fc.shuffledSubarray(labels),
    fc.record({ i: size, j: size, k: size, L: size }),
    fc.boolean(),
    (terms, kept, sizes, broadcasts) => {
      const output = kept.filter((label) => terms.flat().includes(label));
      const narrowed = (label, index) => broadcasts && label === 'i' && terms.slice(0, index).flat().includes('i');
      const operands = terms.map((term, index) =>
        counting(...term.map((l) => (narrowed(l, index) ? 1 : sizes[l]))).add(1),
      );
      const equation = `${terms.map((term) => term.join('')).join()}->${output.join('')}`;
      const result = tf.einsum(equation, ...operands);
      expect(result.shape).toEqual(output.map((label) => sizes[label]));
      expect(result.data()).toEqual(byDefinition(terms, output, sizes, operands));
      // The sum is linear in each operand, so its gradient there gives it back.
      const weights = counting(...result.shape);
      const [total, gradients] = tf.valueAndGrad((xs) =>
        tf
          .einsum(equation, ...xs)
          .mul(weights)
          .sum(),
      )(operands);
      gradients.forEach((gradient, index) => expect(gradient.mul(operands[index]).sum().item()).toBe(total.item()));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('an implicit output has the letters that appear once, in order', () => {
  const [a, b] = [counting(2, 3), counting(3, 4)];
  expect(tf.einsum('ij, jk', a, b).toArray()).toEqual(a.matmul(b).toArray());
  expect(tf.einsum('ba', a).shape).toEqual([3, 2]);
  expect(tf.einsum('aB', a).shape).toEqual([3, 2]);
  expect(tf.einsum('ii', counting(2, 2)).item()).toBe(3);
  expect(tf.einsum('i...', counting(2, 3, 4)).shape).toEqual([3, 4, 2]);
});

test('an ellipsis broadcasts', () => {
  const [a, b, c] = [counting(2, 1, 2, 3), counting(4, 3, 2), counting(2, 5)];
  expect(tf.einsum('...ij,...jk,kl->...il', a, b, c).toArray()).toEqual(a.matmul(b).matmul(c).toArray());
  expect(tf.einsum('i...j->j...', counting(2, 1, 2)).toArray()).toEqual([[2], [4]]);
});

test('a chain is multiplied in an order that keeps the products small', () => {
  // From the left, the first product would have 4e10 elements.
  const long = tf.ones([200_000], { dtype: 'float64' });
  expect(tf.einsum('i,j,i,j->', long, long, long, long).item()).toBe(4e10);
});

test.each([
  ['ij,jk', [[2, 3]], /names 2 operands, but got 1/],
  [
    'ij,jk',
    [
      [2, 3],
      [4, 2],
    ],
    /j has size 3 in one place and 4 in another/,
  ],
  ['ii', [[1, 3]], /i has size 1 in one place and 3 in another/],
  ['...,...', [[2], [3]], /an axis under '...' has size 2/],
  ['ijk', [[2, 3]], /does not fit rank 2/],
  ['ij->k', [[2, 3]], /k is in the output .* but in no input/],
  ['i->ii', [[2]], /i is twice in the output/],
  ['...i->i', [[2, 3]], /needs a '...'/],
  ['i1', [[2, 3]], /a term has letters/],
  ['i->i->i', [[2]], /more than one '->'/],
])('refuses %s of %j', (equation, shapes, message) => {
  expect(() => tf.einsum(equation, ...shapes.map((shape) => counting(...shape)))).toThrow(message);
});

test('refuses operands of the wrong kind', () => {
  expect(() => tf.einsum(counting(2), 'i')).toThrow(/the equation comes first/);
  expect(() => tf.einsum('i,i', [counting(2), counting(2)])).toThrow(/each operand must be a tensor/);
  expect(() => tf.einsum('i,i', counting(2), tf.ones([2]))).toThrow(tf.DTypeError);
});
