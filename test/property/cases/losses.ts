import { cases } from '../record.js';

export default [
  cases('L2Loss', (d) => ({ t: d.real() })),
  cases('SparseSoftmaxCrossEntropyWithLogits', (d) => {
    const [batch, classes] = [d.size(), d.int(1, 4)];
    return { features: d.real([batch, classes]), labels: d.indices([batch], classes) };
  }),
  cases('SoftmaxCrossEntropyWithLogits', (d) => {
    const shape = [d.size(), d.int(1, 4)];
    const [features, labels] = d.pick([shape, shape], [shape, d.within(shape)], [d.within(shape), shape]);
    return { features: d.real(features), labels: d.real(labels) };
  }),
];
