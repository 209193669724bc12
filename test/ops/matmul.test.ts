import { ArgumentError, DTypeError, ShapeError, dot, einsum, matmul, outer, raw, tensor, vmap, zeros } from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { expectNear, f64, sample } from '../support/matrices.js';

const flags = [false, true].flatMap((transposeA) => [false, true].map((transposeB) => ({ transposeA, transposeB })));

describe.each(flags)('matmul with %o', (options) => {
  const [left, right] = [options.transposeA ? 'ji' : 'ij', options.transposeB ? 'kj' : 'jk'];
  const operands = (batchA, batchB, sizes = { i: 2, j: 3, k: 4 }) => [
    sample([...batchA, ...[...left].map((label) => sizes[label])], 'complex128', 1),
    sample([...batchB, ...[...right].map((label) => sizes[label])], 'complex128', 2),
  ];

  test.each([
    [[], []],
    [[2, 3], []],
    [[], [2, 3]],
    [[2, 1], [3]],
    [[0], []],
    [[], [0]],
  ])('multiplies batches %j and %j without conjugating', (batchA, batchB) => {
    const [a, b] = operands(batchA, batchB);
    expectNear(matmul(a, b, options), einsum(`...${left},...${right}->...ik`, a, b));
  });

  test('gives each example its outer product under vmap', () => {
    const [a, b] = operands([3], [3], { i: 2, j: 1, k: 16 });
    expectNear(vmap((x, y) => matmul(x, y, options))(a, b), einsum(`b${left},b${right}->bik`, a, b));
  });
});

test('a vector is a row on the left and a column on the right', () => {
  const matrix = f64([
    [1, 2],
    [3, 4],
  ]);
  expectNear(matmul(f64([1, 1]), matrix), [4, 6]);
  expectNear(matmul(matrix, f64([1, 1])), [3, 7]);
  expectNear(matrix.matmul(f64([1, 1]), { transposeA: true, transposeB: true }), [4, 6]);
  expectNear(matmul(f64([1, 2]), f64([3, 4])), 11);
});

test('matmul says what does not fit', () => {
  expect(() => matmul(zeros([2, 3]), zeros([2, 3]))).toThrow('a has 3 columns but b has 2 rows');
  expect(() => matmul(zeros([2, 3]), zeros([3, 2]), { transposeA: true })).toThrow('the transpose of a has 2 columns');
  expect(() => matmul(zeros([2, 1, 1]), zeros([3, 1, 1]))).toThrow('leading axes do not broadcast');
  expect(() => matmul(zeros([]), zeros([1]))).toThrow(ShapeError);
  expect(() => matmul(zeros([1, 1]), f64([[1]]))).toThrow(DTypeError);
  expect(() => matmul(zeros([1, 1]), zeros([1, 1]), { transpose_a: true })).toThrow(ArgumentError);
  expect(() => matmul(zeros([1, 1]), zeros([1, 1]), { transposeA: 1 })).toThrow(ArgumentError);
});

test('dot pairs every leading position of a with every one of b', () => {
  const [a, b] = [sample([2, 2, 3]), sample([4, 3, 5])];
  expectNear(dot(a, b), einsum('aij,bjk->aibk', a, b));
  expectNear(dot(f64([1, 2]), f64([3, 4])), 11);
  expectNear(dot(f64(2), f64([3, 4])), [6, 8]);
  expect(() => dot(zeros([2]), zeros([3]))).toThrow(/^dot: a has 2 columns/);
});

test('outer flattens its operands', () => {
  const integers = (data) => tensor(data, { dtype: 'int32' });
  expect(outer(integers([[1], [2]]), integers([3, 4, 5])).toArray()).toEqual([
    [3, 4, 5],
    [6, 8, 10],
  ]);
  expect(outer(zeros([0]), zeros([2])).shape).toEqual([0, 2]);
});

test('refuses a small operand of raw.MatMul that is no matrix', () => {
  expect(() => raw.MatMul({ a: zeros([2, 2, 2]), b: zeros([2, 2]) })).toThrow(/MatMul/);
});
