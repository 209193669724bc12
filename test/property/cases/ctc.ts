import { cases, constant } from '../record.js';

// The kernel adds probabilities in float32, whatever the dtype.
export default cases(
  'CTCLoss',
  (d) => {
    const [batch, classes] = [d.int(1, 2), d.int(2, 4)];
    const labels = d.ints(batch, 1, 2).map((count) => d.ints(count, 0, classes - 2));
    // A repeat needs a blank before it.
    const lengths = labels.map((row) => 2 * row.length - 1 + d.int(0, 1));
    const indices = labels.flatMap((row, example) => row.flatMap((_, at) => [example, at]));
    return {
      inputs: d.real([Math.max(...lengths) + d.int(0, 1), batch, classes]),
      labels_indices: constant(indices, 'int64', [indices.length / 2, 2]),
      labels_values: constant(labels.flat()),
      sequence_length: constant(lengths),
      preprocess_collapse_repeated: d.bool(),
      ctc_merge_repeated: d.bool(),
    };
  },
  { coarse: true },
);
