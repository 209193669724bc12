import { range, sizeOf } from '../../../src/base/shapes.js';
import { cases, constant, mapData, type Draw } from '../record.js';

const join = (d: Draw) => {
  const shape = d.shape(1, 3);
  const axis = d.axis(shape);
  return { values: range(0, d.int(2, 4)).map(() => d.real(shape.with(axis, d.size(3)))), axis };
};

/** Spatial sizes that make whole blocks once padded, and the same in blocks. */
function blocked(d: Draw, blocks: number[]) {
  const counts = blocks.map(() => d.int(1, 2));
  const margins = blocks.map((block, axis) => {
    const before = d.int(0, block - 1);
    return [before, d.int(0, Math.min(1, block * counts[axis] - before - 1))];
  });
  const sizes = blocks.map((block, axis) => block * counts[axis] - margins[axis][0] - margins[axis][1]);
  const [images, channels] = [d.int(1, 2), d.int(1, 2)];
  return {
    space: [images, ...sizes, channels],
    batch: [images * sizeOf(blocks), ...counts, channels],
    margins: constant(margins.flat(), d.pick('int32', 'int64'), [blocks.length, 2]),
  };
}

export default [
  cases('Reshape', (d) => {
    const from = d.shape();
    const shape = d.permutation(from.length).map((axis) => from[axis]);
    const free = shape.length > 0 && sizeOf(shape) > 0 && d.bool();
    return { tensor: d.real(from), shape: free ? [-1, ...shape.slice(d.int(1, shape.length))] : [...shape, 1] };
  }),
  cases('ExpandDims', (d) => {
    const shape = d.shape();
    return { input: d.real(shape), dim: d.axis(shape.length + 1) };
  }),
  cases('Squeeze', (d) => {
    const shape = d.shape().map((size) => (d.bool() ? 1 : size));
    return { input: d.real(shape), squeeze_dims: d.axes(shape).filter((axis) => shape.at(axis) === 1) };
  }),
  cases('BroadcastTo', (d) => {
    const shape = d.shape();
    return { input: d.real(d.within(shape)), shape };
  }),
  cases('Tile', (d) => {
    const shape = d.oneIn(5) ? d.ints(d.int(5, 6), 1, 2).with(0, 1).with(2, 1) : d.shape(0, 2);
    const multiples = shape.map(() => (shape.length > 2 ? d.pick(1, 1, 2) : d.size(3)));
    return { input: d.real(shape), multiples };
  }),

  cases('Transpose ConjugateTranspose', (d) => {
    const shape = d.shape(0, 5);
    return { x: d.real(shape), perm: d.permutation(shape.length) };
  }),
  cases('Reverse', (d) => {
    const shape = d.fullShape();
    return { tensor: d.real(shape), dims: constant(d.ints(shape.length, 0, 1), 'bool') };
  }),
  cases('ReverseV2', (d) => {
    const shape = d.shape();
    return { tensor: d.real(shape), axis: d.axes(shape) };
  }),
  cases('ReverseSequence', (d) => {
    const shape = d.shape(2, 5);
    const [batch_dim, seq_dim] = d.permutation(shape.length);
    return { input: d.real(shape), seq_lengths: d.indices([shape[batch_dim]], shape[seq_dim] + 1), batch_dim, seq_dim };
  }),
  cases('Roll', (d) => {
    const shape = d.shape(1);
    if (d.bool()) return { input: d.real(shape), shift: d.int(-5, 5), axis: d.axis(shape) };
    const axis = range(0, d.int(1, 3)).map(() => d.axis(shape));
    const shift = mapData(d.indices([axis.length], 11), (distance) => distance - 5);
    return { input: d.real(shape), shift: d.bool() ? shift : d.ints(axis.length, -5, 5), axis };
  }),

  cases('Pack', (d) => {
    const shape = d.shape(0, 3);
    return { values: range(0, d.int(1, 3)).map(() => d.real(shape)), axis: d.axis(shape.length + 1) };
  }),
  cases('Unpack', (d) => {
    const [shape, num] = [d.shape(1), d.int(1, 3)];
    const axis = d.axis(shape);
    return { value: d.real(shape.with(axis, num)), num, axis };
  }),
  cases('ConcatV2', join),
  cases('Concat', (d) => {
    const { values, axis } = join(d);
    return { values, concat_dim: axis };
  }),
  cases('Split', (d) => {
    const [shape, num_split] = [d.shape(1, 3), d.int(1, 3)];
    const split_dim = d.axis(shape);
    return { value: d.real(shape.with(split_dim, num_split * d.size(2))), split_dim, num_split };
  }),
  cases('SplitV', (d) => {
    const [shape, sizes] = [d.shape(1, 3), d.ints(d.int(1, 3), 0, 2)];
    const split_dim = d.axis(shape);
    const length = sizes.reduce((total, size) => total + size);
    const size_splits = sizes.length > 1 && d.bool() ? sizes.with(d.axis(sizes), -1) : sizes;
    return { value: d.real(shape.with(split_dim, length)), size_splits, split_dim, num_split: sizes.length };
  }),

  cases('Diag', (d) => ({ diagonal: d.real(d.pick([d.size()], [d.size(3), d.size(2)])) })),
  cases('DiagPart', (d) => {
    const half = d.pick([d.size()], [d.size(3), d.size(2)]);
    return { input: d.real([...half, ...half]) };
  }),

  cases('SpaceToDepth DepthToSpace', (d, op) => {
    const block_size = d.int(2, 3);
    const [images, height, width, channels] = d.permutation(4).map((place) => (place === 0 ? 2 : 1));
    const shape =
      op === 'SpaceToDepth'
        ? [images, height * block_size, width * block_size, channels]
        : [images, height, width, channels * block_size ** 2];
    return { input: d.real(shape), block_size };
  }),
  cases('SpaceToBatch BatchToSpace', (d, op) => {
    const { space, batch, margins } = blocked(d, [2, 2]);
    const input =
      op === 'SpaceToBatch' ? { input: d.real(space), paddings: margins } : { input: d.real(batch), crops: margins };
    return { ...input, block_size: 2 };
  }),
  cases('SpaceToBatchND BatchToSpaceND', (d, op) => {
    const block_shape = d.pick([2], [3], [1, 2], [2, 2], [3, 1]);
    const { space, batch, margins } = blocked(d, block_shape);
    const input =
      op === 'SpaceToBatchND' ? { input: d.real(space), paddings: margins } : { input: d.real(batch), crops: margins };
    return { ...input, block_shape };
  }),
];
