import fc from 'fast-check';
import * as tf from 'tapeflow';
import { arbitraries, checkGradients } from 'tapeflow/testing';
import { expect, test } from 'vitest';
import { broadcastShapes, sameShape, sizeOf } from '../../src/base/shapes.js';
import { expectError } from '../support/checks.js';

const sample = <T>(arbitrary: fc.Arbitrary<T>, numRuns = 300) => fc.sample(arbitrary, { seed: 1, numRuns });
const distinct = (numbers: number[]) => [...new Set(numbers)].sort((a, b) => a - b);

test('shapes fill their limits', () => {
  const shapes = sample(arbitraries.shape({ minRank: 1, maxRank: 4, minSize: 0, maxSize: 2 }));
  expect(distinct(shapes.map(({ length }) => length))).toEqual([1, 2, 3, 4]);
  expect(distinct(shapes.flat())).toEqual([0, 1, 2]);
  expect(distinct(sample(arbitraries.shape()).map(({ length }) => length))).toEqual([0, 1, 2, 3]);
});

test('broadcastable shapes broadcast to a shape within the limits, and often differ', () => {
  const triples = sample(arbitraries.broadcastableShapes(3, { minRank: 1, minSize: 2 }));
  for (const shapes of triples) {
    expect(shapes.map(({ length }) => length > 0)).toEqual([true, true, true]);
    expect(Math.min(...shapes.reduce((a, b) => broadcastShapes(a, b)))).toBeGreaterThanOrEqual(2);
  }
  expect(triples.filter(([a, b]) => a.length !== b.length).length).toBeGreaterThan(30);
  expect(triples.filter(([a, b]) => a.length === b.length && !sameShape(a, b)).length).toBeGreaterThan(30);
});

test('data is spread evenly, with some exact zeros', () => {
  const numbers = sample(arbitraries.tensorData({ shape: [10] })).flatMap(({ data }) => data);
  const share = (holds) => numbers.filter(holds).length / numbers.length;
  expect(share((x) => Math.abs(x) > 2)).toBe(0);
  expect(share((x) => x === 0)).toBeGreaterThan(0.05);
  for (const start of [-2, -1, 0, 1]) expect(share((x) => x > start && x < start + 1)).toBeGreaterThan(0.15);
});

test.for(['float16', 'float32', 'complex64', 'int32', 'int64', 'uint8'] as const)(
  'data suits tensor() as %s',
  (dtype) => {
    for (const { data, ...options } of sample(arbitraries.tensorData({ dtype, min: 0.5, max: 7 }), 30)) {
      expect(Array.from(tf.tensor(data, options).data() as any, Number)).toEqual(data);
      expect(data.filter((x) => x < 0.5 || x > 7)).toEqual([]);
      expect(data.length).toBe(sizeOf(options.shape) * (dtype === 'complex64' ? 2 : 1));
    }
  },
);

test('a failure shrinks to the one number nearest zero that shows it', () => {
  // Wrong below -1 only.
  const cube = tf.customGradient((x: any) => ({
    value: x.mul(x).mul(x),
    gradient: (dy) => dy.mul(tf.maximum(x, -1).square().mul(3)),
  }));
  const property = fc.property(arbitraries.tensorData(), ({ data, ...options }) => {
    checkGradients(cube, [tf.tensor(data, options)], { modes: ['reverse'] });
  });
  for (let seed = 0; seed < 10; seed++) {
    expect(fc.check(property, { seed }).counterexample).toEqual([{ data: [-1.015625], shape: [], dtype: 'float64' }]);
  }
});

test('limits that make no sense are refused', () => {
  const { shape, broadcastableShapes, tensorData } = arbitraries as any;
  expectError(() => shape({ minRank: 2, maxRank: 1 }), 'ARGUMENT', 'maxRank must be');
  expectError(() => shape({ rank: 2 }), 'ARGUMENT', 'no option "rank"');
  expectError(() => broadcastableShapes(0), 'ARGUMENT', 'count must be');
  expectError(() => tensorData({ min: 3 }), 'ARGUMENT', 'max must be');
  expectError(() => tensorData({ min: -Infinity }), 'ARGUMENT', 'min must be');
  expectError(() => tensorData({ dtype: 'string' }), 'DTYPE', 'not string');
  expectError(() => tensorData({ dtype: 'int32', min: 0.2, max: 0.8 }), 'ARGUMENT', 'no integer');
  expectError(() => tensorData({ shape: [1e6, 1e6] }), 'ARGUMENT', 'at most');
  expect(() => tensorData({ shape: 3 })).toThrow(tf.TapeflowError);
});
