import { GradientError } from '../../base/errors.js';
import { IndexedSlices } from '../../core/indexed-slices.js';
import { integersOf } from '../../core/tensor.js';
import { gather } from '../../ops/gather.js';
import { raw } from '../../ops/raw.js';
import { reshape } from '../../ops/shape.js';
import { linear, type AnyRule } from '../rule.js';

export const gatherRules: AnyRule[] = [
  linear(raw.GatherV2).wrt('params', ['indices', 'axis'], (g, { params, indices, axis }, { batch_dims }) => {
    if (integersOf(axis)[0] !== 0 || batch_dims !== 0) throw new GradientError('GatherV2', 'only axis 0 has a rule');
    const rows = reshape(g, [indices.size, ...params.shape.slice(1)]);
    return new IndexedSlices(rows, reshape(indices, [indices.size]), params.shape);
  }),
  linear(raw.UnsortedSegmentSum).wrt('data', ['segment_ids'], (g, { segment_ids }) => gather(g, segment_ids)),
];
