import { range } from '../../../src/base/shapes.js';
import { cases, constant, data, type Draw } from '../record.js';

/** The arguments that name a part of a tensor of `shape`, and the shape of that part. */
function strided(d: Draw, shape: number[]) {
  const bounds = { begin: [], end: [], strides: [] };
  const masks = { begin_mask: 0, end_mask: 0, ellipsis_mask: 0, new_axis_mask: 0, shrink_axis_mask: 0 };
  const part: number[] = [];
  const add = (begin: number, end: number, stride: number, ...flags: (string | false)[]) => {
    for (const flag of flags) if (flag) masks[flag] |= 1 << bounds.begin.length;
    bounds.begin.push(begin);
    bounds.end.push(end);
    bounds.strides.push(stride);
  };
  for (let axis = 0; axis < shape.length; axis++) {
    const size = shape[axis];
    if (d.oneIn(6)) {
      add(0, 0, 1, 'new_axis_mask');
      part.push(1);
    }
    if (masks.ellipsis_mask === 0 && d.oneIn(5)) {
      const skipped = d.int(1, shape.length - axis);
      add(0, 0, 1, 'ellipsis_mask');
      part.push(...shape.slice(axis, axis + skipped));
      axis += skipped - 1;
    } else if (size > 0 && d.oneIn(4)) {
      const index = d.axis(size);
      add(index, index + 1, 1, 'shrink_axis_mask');
    } else {
      const stride = d.pick(1, 2, -1, -2);
      const low = d.int(0, size >> 1);
      const high = size - d.int(0, (size - low) >> 1);
      const [fromLow, toHigh] = [low === 0 && d.bool(), high === size && d.bool()];
      if (stride > 0) add(low, high, stride, fromLow && 'begin_mask', toHigh && 'end_mask');
      else add(high - 1 - size, low - 1 - size, stride, toHigh && 'begin_mask', fromLow && 'end_mask');
      part.push(Math.ceil((high - low) / Math.abs(stride)));
    }
  }
  return { selection: { ...bounds, ...masks }, part };
}

const paddings = (d: Draw, margins: number[][]) =>
  constant(margins.flat(), d.pick('int32', 'int64'), [margins.length, 2]);

export default [
  cases('Slice', (d) => {
    const shape = d.oneIn(8) ? [1, 2, 1, 3, 1, 1, 2] : d.shape();
    const begin = shape.map((size) => d.int(0, size >> 1));
    const size = shape.map((length, axis) =>
      d.pick(-1, Math.ceil((length - begin[axis]) / 2), d.int(0, length - begin[axis])),
    );
    return { input: d.real(shape), begin, size };
  }),
  // A window whose place is computed.
  cases('Slice', (d) => {
    const shape = d.fullShape(1, 3);
    const size = shape.map((length) => d.int(1, length));
    const places = shape.map((length, axis) => d.indices([], length - size[axis] + 1, 'int32').data[0]);
    return { input: d.real(shape), begin: data(places, [shape.length], 'int32'), size };
  }),
  cases('StridedSlice StridedSliceGrad TensorStridedSliceUpdate', (d, op) => {
    const shape = d.shape(1);
    const { selection, part } = strided(d, shape);
    if (op === 'StridedSliceGrad') return { shape, dy: d.real(part), ...selection };
    if (op === 'StridedSlice') return { input: d.real(shape), ...selection };
    return { input: d.real(shape), value: d.real(d.bool() ? part : d.within(part)), ...selection };
  }),
  cases('Pad PadV2', (d, op) => {
    const shape = d.shape(0, 3);
    const margins = range(0, shape.length).map(() => d.ints(2, 0, shape.length > 2 ? 1 : 2));
    const value = op === 'PadV2' ? { constant_values: d.real([]) } : {};
    return { input: d.real(shape), paddings: paddings(d, margins), ...value };
  }),
  cases('MirrorPad MirrorPadGrad', (d, op) => {
    const mode = d.pick('REFLECT', 'SYMMETRIC');
    const shape = op === 'MirrorPad' && mode === 'SYMMETRIC' ? d.shape(1, 2) : d.fullShape(1, 2);
    const margins = shape.map((size) => d.ints(2, 0, Math.min(2, mode === 'REFLECT' ? size - 1 : size)));
    const padded = shape.map((size, axis) => size + margins[axis][0] + margins[axis][1]);
    return { input: d.real(op === 'MirrorPad' ? shape : padded), paddings: paddings(d, margins), mode };
  }),
];
