import { raw } from 'tapeflow';
import { cases, type Arguments, type Draw } from '../record.js';

function drawBatchNorm(d: Draw, op: string) {
  const data_format = d.pick('NHWC', 'NCHW', ...(op.endsWith('V3') ? ['NDHWC', 'NCDHW'] : []));
  const is_training = d.bool();
  const shape = d.ints(data_format.length, 1, 2).with(0, d.int(2, 3));
  const channels = [shape[data_format.indexOf('C')]];
  const [single, epsilon] = [d.as('float32'), d.pick(0.25, 1)];
  const statistics = { mean: single.real(channels), variance: single.positive(channels) };
  const parameters = { scale: single.real(channels), offset: single.real(channels) };
  return { x: d.real(shape), ...parameters, ...statistics, epsilon, data_format, is_training };
}

/** The reserve spaces are what the forward op saved. */
const withReserves =
  (version: string) =>
  ({ y_backprop: _, U: __, ...forward }: Arguments): Arguments => {
    const [reserve_space_1, reserve_space_2, reserve_space_3] = raw[`FusedBatchNorm${version}`](forward).slice(3);
    if (forward.is_training) return { reserve_space_1, reserve_space_2, reserve_space_3 };
    return { reserve_space_1: forward.mean, reserve_space_2: forward.variance, reserve_space_3 };
  };

export default [
  cases('LRN', (d) => ({
    input: d.real([d.size(2), ...d.ints(2, 1, 2), d.int(1, 5)]),
    depth_radius: d.int(0, 5),
    bias: d.pick(1, 2),
    alpha: d.pick(0.25, 1),
    beta: d.pick(0.5, 0.75, 1),
  })),
  cases(
    'FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3',
    (d, op) => ({ ...drawBatchNorm(d, op), exponential_avg_factor: d.pick(1, 0.25) }),
    { after: (outputs) => outputs.slice(0, 3) },
  ),
  ...['', 'V2', 'V3'].flatMap((version) =>
    cases(
      `FusedBatchNormGrad${version}`,
      (d, op) => {
        const forward = drawBatchNorm(d, op);
        return { ...forward, y_backprop: d.real(forward.x.shape) };
      },
      { before: withReserves(version), after: (outputs) => outputs.slice(0, 3) },
    ),
  ),
];
