import { expect, test } from 'vitest';
import * as tf from '../../src/index.js';

const counting = (...shape) => tf.arange(shape.reduce((a, b) => a * b, 1)).reshape(shape);

test('reshape, flatten, expandDims and squeeze keep the elements', () => {
  expect(counting(2, 3).reshape([-1, 2]).toArray()).toEqual([
    [0, 1],
    [2, 3],
    [4, 5],
  ]);
  expect(counting(2, 2).flatten().toArray()).toEqual([0, 1, 2, 3]);
  expect(tf.flatten(tf.tensor(1)).shape).toEqual([1]);
  expect(tf.flatten(tf.zeros([2, 0])).shape).toEqual([0]);
  expect(counting(2).expandDims({ axis: -1 }).shape).toEqual([2, 1]);
  expect(counting(1, 2, 1).squeeze().shape).toEqual([2]);
  expect(() => counting(2, 3).reshape([4, -1])).toThrow(/6 elements do not make the shape/);
  expect(() => counting(2, 3).squeeze({ axis: 0 })).toThrow(/does not have size 1/);
});

test('transpose, swapAxes and moveAxis reorder axes', () => {
  expect(counting(2, 3).transpose().toArray()).toEqual([
    [0, 3],
    [1, 4],
    [2, 5],
  ]);
  expect(counting(2, 3, 4).transpose([-1, 0, 1]).shape).toEqual([4, 2, 3]);
  expect(counting(2, 3, 4).swapAxes(0, -1).shape).toEqual([4, 3, 2]);
  expect(tf.moveAxis(counting(2, 3, 4), 0, -1).shape).toEqual([3, 4, 2]);
  expect(() => counting(2, 3).transpose([0, 0])).toThrow(/one axis twice/);
  expect(() => counting(2, 3).swapAxes(0, 2)).toThrow(/axis 2 is out of range/);
});

test('concat, stack and unstack join and part', () => {
  const [a, b] = [tf.tensor([1, 2]), tf.tensor([3, 4])];
  expect(tf.concat([a, b]).toArray()).toEqual([1, 2, 3, 4]);
  expect(tf.stack([a, b], { axis: -1 }).toArray()).toEqual([
    [1, 3],
    [2, 4],
  ]);
  expect(tf.unstack(counting(2, 2), { axis: 1 }).map((column) => column.toArray())).toEqual([
    [0, 2],
    [1, 3],
  ]);
  expect(() => tf.concat([a, counting(1, 2)])).toThrow(tf.ShapeError);
  expect(() => tf.stack([])).toThrow(/one tensor or more/);
});

test("broadcastTo goes past the engine's rank limit", () => {
  const x = counting(2, 1, 2, 1, 2, 1, 2, 1, 2);
  const wide = x.broadcastTo([3, 2, 2, 2, 2, 2, 2, 2, 2, 2]);
  expect(wide.data()).toEqual(x.tile([3, 1, 2, 1, 2, 1, 2, 1, 2, 1]).data());
  expect(() => counting(2).broadcastTo([3])).toThrow(/does not broadcast to \[3\]/);
});

test('tile copies the whole', () => {
  expect(counting(2).tile(2).toArray()).toEqual([0, 1, 0, 1]);
  expect(counting(2).tile([2, 1]).toArray()).toEqual([
    [0, 1],
    [0, 1],
  ]);
  expect(counting(2, 1).tile(2).toArray()).toEqual([
    [0, 0],
    [1, 1],
  ]);
  expect(counting(2).tile(0).shape).toEqual([0]);
  expect(tf.tensor(3).tile([]).item()).toBe(3);
  expect(() => counting(2).tile(-1)).toThrow(/each count must be a whole number/);
  expect(() => counting(2, 2).tile([2 ** 40, 2 ** 40])).toThrow(/too many elements/);
});

test('repeat copies each element', () => {
  expect(counting(2, 2).repeat(2).toArray()).toEqual([0, 0, 1, 1, 2, 2, 3, 3]);
  expect(counting(2, 2).repeat(2, { axis: -1 }).toArray()).toEqual([
    [0, 0, 1, 1],
    [2, 2, 3, 3],
  ]);
  expect(counting(3, 1).repeat([2, 0, 1], { axis: 0 }).toArray()).toEqual([[0], [0], [2]]);
  expect(counting(2, 2).repeat(0, { axis: 1 }).shape).toEqual([2, 0]);
  expect(
    tf
      .grad((x) => x.repeat([2, 0, 1]).sum())(counting(3))
      .toArray(),
  ).toEqual([2, 0, 1]);
  expect(() => counting(3).repeat([1, 2])).toThrow(/2 counts for 3 elements/);
  expect(() => counting(3).repeat(1.5)).toThrow(tf.ArgumentError);
});

test('roll wraps around', () => {
  expect(tf.roll(counting(2, 3), 1).toArray()).toEqual([
    [5, 0, 1],
    [2, 3, 4],
  ]);
  expect(tf.roll(counting(2, 3), -4, { axis: -1 }).toArray()).toEqual([
    [1, 2, 0],
    [4, 5, 3],
  ]);
  expect(tf.roll(counting(2, 3), [1, 1], { axis: [0, 1] }).toArray()).toEqual([
    [5, 3, 4],
    [2, 0, 1],
  ]);
  expect(tf.roll(counting(3), 3 * 2 ** 40 + 1).toArray()).toEqual([2, 0, 1]);
  expect(tf.roll(tf.zeros([0, 2]), 1, { axis: 0 }).shape).toEqual([0, 2]);
  expect(() => tf.roll(counting(2, 3), [1, 1], { axis: 0 })).toThrow(/one for each axis given/);
});

test('flip reverses, at any rank', () => {
  expect(counting(2, 2).flip().toArray()).toEqual([
    [3, 2],
    [1, 0],
  ]);
  expect(counting(2, 2).flip({ axis: -1 }).toArray()).toEqual([
    [1, 0],
    [3, 2],
  ]);
  expect([...counting(2, 1, 1, 1, 1, 1, 1, 1, 1, 2).flip({ axis: 0 }).data()]).toEqual([2, 3, 0, 1]);
  expect(() => counting(2).flip({ axes: 0 })).toThrow(/no option "axes"/);
});
