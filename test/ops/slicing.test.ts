import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as tf from '../../src/index.js';

const counting = (...shape) => tf.arange(shape.reduce((a, b) => a * b, 1)).reshape(shape);
const gradientOfSum = (f, x) =>
  tf
    .grad((y) => f(y).sum())(x)
    .toArray();

/** The positions that a Python range takes from a list of `length`. */
function pythonRange(length, start, stop, step) {
  const wrapped = (bound) => (bound < 0 ? bound + length : bound);
  const all = Array.from({ length }, (_, index) => index);
  const taken =
    step > 0
      ? all.filter((index) => index >= wrapped(start ?? 0) && index < wrapped(stop ?? length))
      : all.reverse().filter((index) => index <= wrapped(start ?? length) && index > wrapped(stop ?? -length - 1));
  return taken.filter((_, index) => index % Math.abs(step) === 0);
}

describe('slice', () => {
  test('takes indices, ranges, new axes and an ellipsis', () => {
    const x = counting(2, 3, 4);
    expect(tf.slice(x, 1, -1).toArray()).toEqual([20, 21, 22, 23]);
    expect(x.slice(0, '1:', '::-2').toArray()).toEqual([
      [7, 5],
      [11, 9],
    ]);
    expect(x.slice('...', 1).toArray()).toEqual([
      [1, 5, 9],
      [13, 17, 21],
    ]);
    expect(x.slice(null, 0, '...', null, { stop: 2 }, null).shape).toEqual([1, 3, 1, 2, 1]);
    expect(x.slice(1, 2, 3).item()).toBe(23);
    expect(x.slice(':', '5:').shape).toEqual([2, 0, 4]);
    expect(x.slice()).not.toBe(x);
    expect(tf.tensor(7).slice(null, '...').toArray()).toEqual([7]);
    expect(tf.tensor(['a', 'b', 'c']).slice('::-1').toArray()).toEqual(['c', 'b', 'a']);
  });

  test('reads and writes the positions that Python does', () => {
    const bound = fc.option(fc.integer({ min: -8, max: 8 }), { nil: undefined });
    const property = fc.property(
      fc.nat(6),
      bound,
      bound,
      fc.constantFrom(-3, -2, -1, 1, 2, 3),
      (length, start, stop, step) => {
        const expected = pythonRange(length, start, stop, step);
        const x = counting(length);
        expect(x.slice({ start, stop, step }).toArray()).toEqual(expected);
        const text = `${start ?? ''}:${stop ?? ''}:${step}`;
        expect(x.slice(text).toArray()).toEqual(expected);
        const written = tf.updateSlice(x, [text], counting(expected.length).add(100));
        expect(written.toArray()).toEqual(
          x.toArray().map((at) => (expected.includes(at) ? 100 + expected.indexOf(at) : at)),
        );
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("goes past the engine's rank limit", () => {
    const x = counting(2, 1, 2, 1, 2, 1, 2, 1, 1, 3);
    const part = (y) => y.slice(1, ':', '::-1', '...', '1:');
    expect(part(x).shape).toEqual([1, 2, 1, 2, 1, 2, 1, 1, 2]);
    expect(part(x).data()).toEqual(x.reshape([2, 2, 4, 3]).slice(1, '::-1', ':', '1:').data());
    expect(gradientOfSum(part, x).flat(10).slice(21, 27)).toEqual([0, 0, 0, 0, 1, 1]);
    expect(() => tf.updateSlice(x, [0], 1)).toThrow(/limit is rank 8/);
  });

  test.each([
    [[2], /index 2 is out of range for axis 0, of size 2/],
    [[0, -4], /index -4 is out of range for axis 1/],
    [[0, 0, 0], /3 selectors are too many for rank 2/],
    [['...', '...'], /only one '...'/],
    [['::0'], /step other than 0/],
    [[0.5], /whole number/],
    [[{ start: 0.5 }], /whole numbers/],
    [[{ end: 1 }], /no option "end"/],
    [['1-2'], /a selector is an index/],
    [[undefined], /a selector is an index/],
    [
      [
        [0, 1],
        [1, 1],
      ],
      /use gather/,
    ],
  ])('refuses %j', (selectors, message) => {
    expect(() => tf.slice(counting(2, 3), ...selectors)).toThrow(message);
  });
});

describe('updateSlice', () => {
  test('broadcasts the value, and leaves its operand alone', () => {
    const x = counting(2, 3);
    expect(tf.updateSlice(x, [':', 1], -1).toArray()).toEqual([
      [0, -1, 2],
      [3, -1, 5],
    ]);
    expect(tf.updateSlice(x, [':', '1:'], tf.tensor([8, 9])).toArray()).toEqual([
      [0, 8, 9],
      [3, 8, 9],
    ]);
    expect(tf.updateSlice(x, [':', 0, null], tf.tensor([[8], [9]])).toArray()).toEqual([
      [8, 1, 2],
      [9, 4, 5],
    ]);
    expect(tf.updateSlice(x, ['...'], 1).toArray()).toEqual([
      [1, 1, 1],
      [1, 1, 1],
    ]);
    expect(x.toArray()).toEqual([
      [0, 1, 2],
      [3, 4, 5],
    ]);
  });

  test('refuses values that do not fit', () => {
    expect(() => tf.updateSlice(counting(2, 3), [0], counting(2))).toThrow(/must broadcast to \[3\]/);
    expect(() => tf.updateSlice(counting(2, 3), [0], counting(3).cast('int32'))).toThrow(tf.DTypeError);
    expect(() => tf.updateSlice(counting(2, 3), 0, 1)).toThrow(/selectors go in an array/);
  });
});

describe('pad', () => {
  test.each([
    ['constant', [0, 0, 1, 2, 3, 0], [0, 0, 0, 0, 0, 0, 0, 1, 2, 3]],
    ['reflect', [3, 2, 1, 2, 3, 2], [2, 3, 2, 1, 2, 3, 2, 1, 2, 3]],
    ['symmetric', [2, 1, 1, 2, 3, 3], [1, 1, 2, 3, 3, 2, 1, 1, 2, 3]],
    ['edge', [1, 1, 1, 2, 3, 3], [1, 1, 1, 1, 1, 1, 1, 1, 2, 3]],
    ['wrap', [2, 3, 1, 2, 3, 1], [3, 1, 2, 3, 1, 2, 3, 1, 2, 3]],
  ])('in mode %s, at any width and rank', (mode, narrow, wide) => {
    const x = tf.tensor([1, 2, 3]);
    expect(tf.pad(x, [2, 1], { mode }).toArray()).toEqual(narrow);
    expect(tf.pad(x, [[7, 0]], { mode }).toArray()).toEqual(wide);
    const margins = Array.from({ length: 10 }, (_, axis) => (axis === 4 ? [2, 1] : [0, 0]));
    expect([...tf.pad(x.reshape([1, 1, 1, 1, 3, 1, 1, 1, 1, 1]), margins, { mode }).data()]).toEqual(narrow);
    const uses = [1, 2, 3].map((value) => wide.filter((other) => other === value).length);
    expect(gradientOfSum((y) => tf.pad(y, [7, 0], { mode }), x)).toEqual(uses);
  });

  test('takes a value, which can have a gradient', () => {
    expect(
      tf
        .pad(
          tf.tensor([[1]]),
          [
            [1, 0],
            [0, 1],
          ],
          { value: 9 },
        )
        .toArray(),
    ).toEqual([
      [9, 9],
      [1, 9],
    ]);
    expect(tf.pad(tf.tensor(['a']), 1, { value: '-' }).toArray()).toEqual(['-', 'a', '-']);
    expect(tf.pad(tf.zeros([0]), 1, { value: 2 }).toArray()).toEqual([2, 2]);
    expect(gradientOfSum((value) => tf.pad(counting(2, 2), 1, { value }), tf.tensor(5))).toBe(12);
  });

  test('refuses bad arguments', () => {
    const x = counting(2, 2);
    expect(() => tf.pad(x, -1)).toThrow(/from 0 up/);
    expect(() => tf.pad(x, [[1, 1]])).toThrow(/for each of 2 axes, but got 1/);
    expect(() => tf.pad(x, 1, { mode: 'mirror' })).toThrow(/mode must be one of/);
    expect(() => tf.pad(x, 1, { mode: 'edge', value: 1 })).toThrow(/takes no value/);
    expect(() => tf.pad(x, 1, { value: x })).toThrow(/must be a scalar/);
    expect(() => tf.pad(x, 2 ** 40)).toThrow(/too many elements/);
    expect(() => tf.pad(tf.zeros([0]), 1, { mode: 'reflect' })).toThrow(/nothing to copy/);
  });
});

describe('split', () => {
  test('cuts into equal pieces, or at positions', () => {
    const pieces = (...args) => tf.split(...args).map((piece) => piece.toArray());
    expect(pieces(counting(6), 3)).toEqual([
      [0, 1],
      [2, 3],
      [4, 5],
    ]);
    expect(pieces(counting(6), [1, 1, -2])).toEqual([[0], [], [1, 2, 3], [4, 5]]);
    expect(pieces(counting(2), [])).toEqual([[0, 1]]);
    expect(pieces(counting(2, 2), 2, { axis: -1 })).toEqual([
      [[0], [2]],
      [[1], [3]],
    ]);
  });

  test('refuses pieces that do not fit', () => {
    expect(() => tf.split(counting(5), 2)).toThrow(/size 5, which makes no 2 equal pieces/);
    expect(() => tf.split(counting(5), [3, 2])).toThrow(/positions to cut at, not sizes/);
    expect(() => tf.split(counting(5), 0)).toThrow(tf.ArgumentError);
    expect(() => tf.split(counting(5), '2')).toThrow(tf.ArgumentError);
  });
});
