import { cases, mapData } from '../record.js';

export default [
  cases('Fill', (d) => ({ dims: d.shape(), value: d.real([]) })),
  cases('OneHot', (d) => {
    const [shape, depth] = [d.shape(0, 2), d.size()];
    // Some are out of range, and so off everywhere.
    const indices = mapData(d.indices(shape, depth + 2), (index) => index - 1);
    return { indices, depth, on_value: d.real([]), off_value: d.real([]), axis: d.int(-1, shape.length) };
  }),
  cases('LinSpace', (d) => ({ start: d.real([]), stop: d.real([]), num: d.int(1, 5) })),
  // These bounds give three elements whatever is drawn.
  cases(
    'Range',
    (d) => ({
      start: d.between([], -0.1, 0.1),
      limit: d.between([], 2.4, 2.6),
      delta: d.between([], 0.95, 1.05),
    }),
    { shapeFromData: true },
  ),
];
