import { coordinates } from '../coordinates.js';
import { cases } from '../record.js';

export default [
  cases('Gather ResourceGather', (d, op) => {
    const shape = [d.int(1, 4), ...d.shape(0, 2)];
    const table = d.real(shape);
    return {
      ...(op === 'Gather' ? { params: table } : { resource: table, dtype: d.dtype }),
      indices: d.indices(d.shape(0, 2), shape[0]),
    };
  }),
  cases('ResourceGather', (d) => {
    const [batch, length] = [d.int(1, 3), d.int(1, 3)];
    const indices = d.indices([batch, ...d.fullShape(0, 1)], length);
    return { resource: d.real([batch, length, ...d.fullShape(0, 1)]), indices, batch_dims: 1, dtype: d.dtype };
  }),
  cases('GatherV2', (d) => {
    const drawn = d.shape(1);
    const axis = d.int(0, drawn.length - 1);
    const shape = drawn.with(axis, d.int(1, 3));
    const shared = d.bool() ? d.int(0, axis) : 0;
    const indices = d.indices([...shape.slice(0, shared), ...d.pick([], [d.size(3)], [2, d.size(2)])], shape[axis]);
    const batch_dims = shared < indices.shape.length && d.oneIn(4) ? shared - indices.shape.length : shared;
    return { params: d.real(shape), indices, axis: d.bool() ? axis - shape.length : axis, batch_dims };
  }),
  cases('GatherNd ResourceGatherNd', (d, op) => {
    const shape = d.fullShape(1, 3);
    const indices = coordinates(d, d.shape(0, 2), shape.slice(0, d.oneIn(8) ? 0 : d.int(1, shape.length)));
    return op === 'GatherNd'
      ? { params: d.real(shape), indices }
      : { resource: d.real(shape), indices, dtype: d.dtype };
  }),
];
