import { where } from 'tapeflow';
import { cases, type Draw } from '../record.js';

function scan(d: Draw) {
  // A long line takes several rounds of doubling.
  const shape = d.oneIn(4) ? [d.int(5, 9)] : d.shape(1);
  return { x: d.real(shape), axis: d.axis(shape), exclusive: d.bool(), reverse: d.bool() };
}

export default [
  cases('Cumsum Cumprod', scan),
  cases('CumulativeLogsumexp', scan, {
    // An exclusive scan begins with the logarithm of an empty sum.
    after: ([y]) => [where(y.less(-1e30), 0, y)],
    convention: 'An element of -Infinity has a gradient of 0, even in a sum of nothing else.',
  }),
];
