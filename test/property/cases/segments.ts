import { where, type AnyTensor } from 'tapeflow';
import { cases, constant, mapData, type Draw } from '../record.js';

type Fill = (shape: number[]) => unknown;

function sorted(d: Draw, fill: Fill) {
  const ids = d.ints(d.size(7), 0, 3).sort();
  return { data: fill([ids.length, ...d.shape(0, 2)]), segment_ids: constant(ids, d.pick('int32', 'int64')) };
}

function unsorted(d: Draw, fill: Fill) {
  const [shape, count] = [d.oneIn(3) ? [d.int(5, 7)] : d.shape(0, 2), d.size(3)];
  const segment_ids = mapData(d.indices(shape, count + 1), (id) => (id === count ? -1 - shape.length : id));
  return { data: fill([...shape, ...d.shape(0, 1)]), segment_ids, num_segments: count };
}

const convention = 'Elements that tie share the gradient equally.';

/** An empty segment holds the last finite number. */
const withoutEmpty = ([y]: AnyTensor[]) => [where(y.greater(1e30), 0, where(y.less(-1e30), 0, y))];

export default [
  cases('SegmentSum SegmentMean SegmentProd', (d) => sorted(d, (shape) => d.real(shape))),
  cases('SegmentMax SegmentMin', (d) => sorted(d, (shape) => d.distinct(shape)), { convention }),
  cases('UnsortedSegmentSum UnsortedSegmentProd', (d) => unsorted(d, (shape) => d.real(shape))),
  cases('UnsortedSegmentMax UnsortedSegmentMin', (d) => unsorted(d, (shape) => d.distinct(shape)), {
    after: withoutEmpty,
    convention,
  }),
];
