import { cases, constant, type Draw } from '../record.js';

function reduction(d: Draw, draw: (shape: number[]) => unknown) {
  const shape = d.shape();
  const axes = shape.length > 0 && d.oneIn(4) ? d.axis(shape) : d.axes(shape);
  return { input: draw(shape), reduction_indices: constant(axes, d.pick('int32', 'int64')), keep_dims: d.bool() };
}

/** The mean and the extremes of nothing are not finite, so only the axes that stay may be empty. */
function ofSomething(d: Draw, draw: (shape: number[]) => unknown) {
  const sizes = d.shape();
  const axes = d.axes(sizes);
  const isReduced = (axis: number) => axes.includes(axis) || axes.includes(axis - sizes.length);
  const shape = sizes.map((size, axis) => (isReduced(axis) ? size || 1 : size));
  return { input: draw(shape), reduction_indices: constant(axes), keep_dims: d.bool() };
}

export default [
  cases('Sum', (d) => reduction(d, (shape) => d.real(shape))),
  cases('Prod', (d) => reduction(d, (shape) => d.real(shape.map((size) => Math.min(size, shape.length > 2 ? 2 : 3))))),
  cases('Mean', (d) => ofSomething(d, (shape) => d.real(shape))),
  cases('Max Min', (d) => ofSomething(d, (shape) => d.distinct(shape)), {
    convention: 'Elements that tie share the gradient equally.',
  }),
  cases('EuclideanNorm', (d) => reduction(d, (shape) => d.nonzero(shape)), {
    convention: 'A vector of zeros has a gradient of 0.',
  }),
];
