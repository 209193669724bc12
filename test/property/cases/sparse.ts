import { sizeOf } from '../../../src/base/shapes.js';
import { coordinates } from '../coordinates.js';
import { cases, constant, type Draw } from '../record.js';

const int64 = (numbers: number[]) => constant(numbers, 'int64');

/** Constant coordinates of different entries, in row-major order unless `shuffled`. */
function entries(d: Draw, shape: number[], shuffled = false) {
  const places = d.permutation(sizeOf(shape)).slice(0, Math.min(sizeOf(shape), d.size(6)));
  if (!shuffled) places.sort((a, b) => a - b);
  const rows = places.flatMap((place) =>
    shape.map((size, axis) => Math.floor(place / sizeOf(shape.slice(axis + 1))) % size),
  );
  return { indices: constant(rows, 'int64', [places.length, shape.length]), values: d.real([places.length]) };
}

/** Entries in any order, whose coordinates may repeat. */
function anyEntries(d: Draw, shape: number[]) {
  const count = d.size(6);
  return { indices: coordinates(d, [count], shape, 'int64'), values: d.real([count]) };
}

export default [
  cases('SparseTensorDenseMatMul', (d) => {
    const [rows, inner, columns, adjoint_a, adjoint_b] = [d.int(1, 3), d.int(1, 3), d.size(3), d.bool(), d.bool()];
    const shape = adjoint_a ? [inner, rows] : [rows, inner];
    const { indices, values } = anyEntries(d, shape);
    const b = d.real(adjoint_b ? [columns, inner] : [inner, columns]);
    return { a_indices: indices, a_values: values, a_shape: int64(shape), b, adjoint_a, adjoint_b };
  }),
  cases(
    `SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN
     SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments`,
    (d, op) => {
      const [shape, count] = [d.fullShape(1, 3), d.size(6)];
      const segment_ids = constant(d.ints(count, 0, 2).sort(), d.pick('int32', 'int64'));
      const segments = op.endsWith('Segments') ? { num_segments: d.int(3, 4) } : {};
      return {
        data: d.real(shape),
        indices: d.indices([count], shape[0]),
        segment_ids,
        ...segments,
        sparse_gradient: d.bool(),
      };
    },
  ),
  cases('SparseTensorDenseAdd', (d) => {
    const shape = d.fullShape(1, 3);
    const { indices, values } = anyEntries(d, shape);
    return { a_indices: indices, a_values: values, a_shape: int64(shape), b: d.real(shape) };
  }),
  cases('SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv', (d, op) => {
    const shape = d.fullShape(1, 3);
    const { indices, values } = anyEntries(d, shape);
    const dense = op.endsWith('Div') ? d.nonzero(d.within(shape), 0.5) : d.real(d.within(shape));
    return { sp_indices: indices, sp_values: values, sp_shape: int64(shape), dense };
  }),
  cases('SparseAdd', (d) => {
    const shape = d.fullShape(1, 2);
    const [a, b] = [entries(d, shape), entries(d, shape)];
    return {
      ...{ a_indices: a.indices, a_values: a.values, a_shape: int64(shape) },
      ...{ b_indices: b.indices, b_values: b.values, b_shape: int64(shape) },
      thresh: constant(0, d.realDType),
    };
  }),
  cases('SparseReduceSum', (d) => {
    const shape = d.fullShape(1, 3);
    const { indices, values } = anyEntries(d, shape);
    return {
      input_indices: indices,
      input_values: values,
      input_shape: int64(shape),
      reduction_axes: d.axes(shape),
      keep_dims: d.bool(),
    };
  }),
  cases('SparseSoftmax', (d) => {
    const shape = d.fullShape(2, 3);
    const { indices, values } = entries(d, shape, d.bool());
    return { sp_indices: indices, sp_values: values, sp_shape: int64(shape) };
  }),
  cases('SparseReorder', (d) => {
    const shape = d.fullShape(1, 3);
    const { indices, values } = anyEntries(d, shape);
    return { input_indices: indices, input_values: values, input_shape: int64(shape) };
  }),
  cases('SparseSlice', (d) => {
    const shape = d.fullShape(1, 3);
    const [start, size] = [shape.map((length) => d.int(0, length >> 1)), shape.map((length) => d.int(1, length))];
    return { ...entries(d, shape, d.bool()), shape: int64(shape), start: int64(start), size: int64(size) };
  }),
  cases(
    'SparseToDense',
    (d) => {
      const shape = d.fullShape(1, 3);
      const { indices, values } = anyEntries(d, shape);
      const flat = shape.length === 1 && d.bool();
      return {
        sparse_indices: flat ? { ...indices, shape: values.shape } : indices,
        output_shape: shape,
        sparse_values: d.oneIn(4) ? d.real([]) : values,
        default_value: d.real([]),
        validate_indices: false,
      };
    },
    { convention: 'Of several writes to one place, only the last gets a gradient.' },
  ),
  cases('SparseFillEmptyRows', (d) => {
    const shape = d.fullShape(1, 3);
    return { ...entries(d, shape, d.bool()), dense_shape: int64(shape), default_value: d.real([]) };
  }),
];
