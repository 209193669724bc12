import { range, sizeOf } from '../../../src/base/shapes.js';
import { coordinates } from '../coordinates.js';
import { cases, constant, data, type Draw } from '../record.js';

function writes(d: Draw) {
  const shape = d.fullShape(1, 3);
  const [depth, outer] = [d.int(1, shape.length), d.pick([d.size()], [2, d.size(2)])];
  return { shape, indices: coordinates(d, outer, shape.slice(0, depth)), written: [...outer, ...shape.slice(depth)] };
}

const LAST_WINS = 'Of several writes to one place, only the last gets a gradient.';

export default [
  cases('ScatterNd', (d) => {
    const { shape, indices, written } = writes(d);
    return { indices, updates: d.real(written), shape };
  }),
  cases('ScatterNdNonAliasingAdd', (d) => {
    const { shape, indices, written } = writes(d);
    return { input: d.real(shape), indices, updates: d.real(written) };
  }),
  ...['TensorScatterAdd TensorScatterSub', 'TensorScatterUpdate'].map((ops) =>
    cases(
      ops,
      (d) => {
        const { shape, indices, written } = writes(d);
        return { tensor: d.real(shape), indices, updates: d.real(written) };
      },
      ops === 'TensorScatterUpdate' ? { convention: LAST_WINS } : {},
    ),
  ),
  cases(
    'TensorScatterMax TensorScatterMin',
    (d) => {
      const { shape, indices, written } = writes(d);
      const numbers = d.distinct([sizeOf(shape) + sizeOf(written)]).data;
      const [own, others] = [numbers.slice(0, sizeOf(shape)), numbers.slice(sizeOf(shape))];
      return { tensor: data(own, shape, d.dtype), indices, updates: data(others, written, d.dtype) };
    },
    { dtypes: ['float64', 'float32'], convention: 'Elements that tie for the extreme share its gradient equally.' },
  ),

  cases('DynamicPartition', (d) => {
    const [shape, num_partitions] = [d.shape(0, 2), d.int(1, 3)];
    const partitions = constant(d.ints(sizeOf(shape), 0, num_partitions - 1), 'int32', shape);
    return { data: d.real([...shape, ...d.shape(0, 1)]), partitions, num_partitions };
  }),
  ...['DynamicStitch', 'ParallelDynamicStitch'].map((name) =>
    cases(
      name,
      (d, op) => {
        const shapes = range(0, d.int(1, 3)).map(() => d.pick([], [d.size(3)], [2, 2]));
        const count = shapes.reduce((total, shape) => total + sizeOf(shape), 0);
        // Every row is written, since the engine leaves the others undefined.
        const rows = op === 'DynamicStitch' && count > 0 ? d.int(1, count) : count;
        const order = d.permutation(count).map((place) => place % rows);
        const tail = d.shape(0, 1);
        const indices = shapes.map((shape) => constant(order.splice(0, sizeOf(shape)), 'int32', shape));
        return { indices, data: shapes.map((shape) => d.real([...shape, ...tail])) };
      },
      name === 'DynamicStitch' ? { convention: LAST_WINS } : {},
    ),
  ),
];
