// Calls on which the sweep saw the bare engine abort, hang, or answer from unwritten memory.
import { ones, tensor, variable, type DType } from 'tapeflow';

/** What is expected is the message of an error, or the first output. */
export type Finding = [op: string, mistake: string, make: () => Record<string, unknown>, expected: unknown];

const f = (...shape: number[]) => ones(shape);
const of = (dtype: DType, ...shape: number[]) => ones(shape, { dtype });
const plane = { ksize: [1, 2, 2, 1], strides: [1, 1, 1, 1], padding: 'VALID' };
const volume = { ksize: [1, 2, 2, 2, 1], strides: [1, 1, 1, 1, 1], padding: 'VALID' };
const coins = () => ({
  resource: variable(of('int64', 3)),
  algorithm: 1,
  shape: of('int32', 1),
  counts: f(1),
  probs: tensor([0.5]),
});
const cropped = () => ({
  grads: f(1, 2, 1, 2),
  box_ind: [0],
  image_size: [2, 2, 4, 2],
  method: 'nearest',
  T: 'float32',
});
const warp = () => ({ images: f(1, 2, 2, 1), transforms: f(1, 8), output_shape: [1, 1], interpolation: 'NEAREST' });

// prettier-ignore
export const FINDINGS: Finding[] = [
  ['AvgPoolGrad', 'one size', () => ({ orig_input_shape: [2], grad: f(2, 2, 2, 2), ...plane }), /must list 4 sizes/],
  ['AvgPool3DGrad', 'a matrix of sizes', () => ({ orig_input_shape: [[1, 3, 3, 3, 2]], grad: f(0), ...volume }), /must list 5 sizes/],
  ['AvgPool3DGrad', 'a scalar gradient', () => ({ orig_input_shape: [1, 3, 3, 3, 2], grad: f(), ...volume }), /grad must have shape \[1, 2, 2, 2, 2\]/],
  ['MaxPoolV2', 'a negative window', () => ({ input: f(1, 2, 3, 2), ...plane, ksize: [-7, -7, -7, -7] }), /ksize must be from 1/],
  ['MaxPool', 'no images', () => ({ input: f(0, 3, 3, 1), ...plane }), []],
  ['ConjugateTranspose', 'a scalar', () => ({ x: tensor([1, 2], { dtype: 'complex64', shape: [] }), perm: [] }), { re: 1, im: -2 }],
  ['IRFFT', 'no elements', () => ({ input: of('complex64', 1, 0), fft_length: [3] }), [[0, 0, 0]]],
  ['RFFT', 'no elements', () => ({ input: f(0), fft_length: [1] }), [{ re: 0, im: 0 }]],
  ['ImageProjectiveTransformV2', 'an unknown fill', () => ({ ...warp(), fill_mode: '' }), /fill_mode must be one of/],
  ['ImageProjectiveTransformV3', 'an unknown interpolation', () => ({ ...warp(), fill_value: 0, interpolation: 'CUBIC' }), /interpolation must be one of/],
  ['ScaleAndTranslate', 'an unknown kernel', () => ({ images: f(1, 2, 2, 1), size: [3, 2], scale: f(2), translation: f(2), kernel_type: '' }), /kernel_type must be one of/],
  ['MatrixSetDiagV2', 'diagonals of low rank', () => ({ input: f(2, 1, 4, 3), diagonal: f(0), k: [-2, 1] }), /diagonal must have rank 3 to 4/],
  ['ResizeBilinearGrad', 'another batch', () => ({ grads: f(0, 3, 2, 1), original_image: f(2, 1, 2, 1) }), /grads must have shape \[2, \?, \?, 1\]/],
  ['ResizeBicubicGrad', 'other channels', () => ({ grads: f(1, 1, 1, 1), original_image: f(1, 1, 3, 2) }), /grads must have shape \[1, \?, \?, 2\]/],
  ['SparseTensorDenseAdd', 'too few coordinates', () => ({ a_indices: of('int64', 5, 2), a_values: f(5), a_shape: [3, 4, 4], b: f(3, 4, 4) }), /a_shape must have shape \[2\]/],
  ['CTCLoss', 'a label that is no class', () => ({ inputs: f(4, 1, 2), labels_indices: [[0, 0]], labels_values: [2], sequence_length: [1] }), /each label must be in \[0, 1\)/],
  ['CTCLoss', 'a label of no example', () => ({ inputs: f(4, 1, 2), labels_indices: [[2, 0]], labels_values: [0], sequence_length: [1] }), /an example in \[0, 1\)/],
  ['DynamicPartition', 'too many parts', () => ({ data: f(3), partitions: 0, num_partitions: 2 ** 31 - 1 }), /num_partitions must give the length/],
  ['Einsum', 'a comma in the result', () => ({ inputs: [f(2, 3), f(3, 4)], equation: 'ij,jk->,ik' }), /expected an equation/],
  ['Einsum', 'a new label in the result', () => ({ inputs: [f(2, 3), f(3, 4)], equation: 'ij,jk->iz' }), /expected an equation/],
  ['GatherV2', 'a huge batch_dims', () => ({ params: f(2, 2), indices: 1, axis: 0, batch_dims: 50_000 }), /batch_dims is 50000/],
  ['HistogramFixedWidth', 'an infinite range', () => ({ values: f(3), value_range: tensor([-Infinity, 5]), nbins: 3 }), /value_range of .* must be finite/],
  ['HistogramFixedWidth', 'a range wider than int32', () => ({ values: of('int32', 3), value_range: [-(2 ** 31), 5], nbins: 2 }), [0, 3]],
  ['IsotonicRegression', 'a scalar', () => ({ input: f() }), /input must have rank 1 or more/],
  ['MatrixSolveLs', 'no equations', () => ({ matrix: f(0, 2), rhs: f(0, 1), l2_regularizer: 0 }), [[0], [0]]],
  ['NonMaxSuppressionV3', 'no boxes', () => ({ boxes: f(0, 4), scores: f(0), max_output_size: 2, iou_threshold: f(), score_threshold: f() }), []],
  ['ResizeBicubic', 'a huge size', () => ({ images: f(0, 4, 2, 2), size: [2 ** 30, 2 ** 30] }), /pixels at most/],
  ['SparseDenseCwiseMul', 'no coordinates', () => ({ sp_indices: of('int64', 4, 0), sp_values: f(4), sp_shape: [], dense: f(3, 1) }), /dense must have rank 0/],
  ['SparseTensorDenseMatMul', 'a negative size', () => ({ a_indices: of('int64', 0, 2), a_values: f(0), a_shape: [-1, 3], b: f(3, 1) }), /a_shape must be from 0/],
  ['Split', 'too many parts', () => ({ value: f(3, 4), split_dim: 1, num_split: 2 ** 30 }), /num_split must give the length/],
  ['SplitV', 'a scalar for the sizes', () => ({ value: f(0), size_splits: 0, split_dim: 0, num_split: 1 }), /size_splits must have shape \[1\]/],
  ['DepthwiseConv2dNative', 'margins that do not apply', () => ({ input: f(1, 5, 3, 1), filter: f(3, 1, 1, 1), strides: [1, 1, 1, 1], padding: 'VALID', explicit_paddings: [100] }), /needs the padding 'EXPLICIT'/],
  ['NonMaxSuppressionV4', 'a huge padding', () => ({ boxes: f(2, 4), scores: f(2), max_output_size: 2 ** 31 - 1, iou_threshold: f(), score_threshold: f(), pad_to_max_output_size: true }), /max_output_size must be from 0/],
  ['ScaleAndTranslateGrad', 'another batch', () => ({ grads: f(0, 4, 2, 2), original_image: f(1, 3, 4, 2), scale: f(2), translation: f(2) }), /grads must have shape \[1, \?, \?, 2\]/],
  ['StatelessRandomUniformV2', 'a short counter', () => ({ shape: [3], key: [1], counter: [2], alg: 1 }), /counter must have shape \[2\]/],
  ['RandomPoissonV2', 'a huge rate', () => ({ shape: [2], rate: tensor([1e30]), dtype: 'int32' }), /rate of \w+ must be at most/],
  ['StatelessRandomPoisson', 'a huge rate', () => ({ shape: [1], seed: [1, 2], lam: tensor([1e30]), dtype: 'int32' }), /lam of \w+ must be at most/],
  ['StatefulRandomBinomial', 'NaN trials', () => ({ ...coins(), counts: tensor([NaN]) }), /counts of \w+ must be at most/],
  ['StatefulRandomBinomial', 'an int64 shape', () => ({ ...coins(), shape: of('int64', 1) }), /shape must be int32/],
  ['CropAndResizeGradImage', 'NaN boxes', () => ({ ...cropped(), boxes: f(1, 4).mul(NaN) }), /boxes of \w+ must be finite/],
  ['CropAndResizeGradImage', 'boxes that overflow', () => ({ ...cropped(), boxes: f(1, 4).mul(3e38) }), /boxes of \w+ must be finite/],
  ['CropAndResizeGradImage', 'a vector of no boxes', () => ({ ...cropped(), boxes: f(0), box_ind: of('int32', 0, 4) }), /boxes must have shape/],
  ['RFFT3D', 'two precisions', () => ({ input: f(2, 1, 3), fft_length: [2, 1, 3], Tcomplex: 'complex128' }), /precision of its input/],
  ['ComplexAbs', 'two precisions', () => ({ x: of('complex64', 2), Tout: 'float64' }), /precision of its input/],
  ['TanhGrad', 'an empty gradient', () => ({ y: f(), dy: f(2, 0) }), /must have the same shape/],
  ['DebugNanCount', 'a gate', () => ({ input: f(2), tensor_name: 'x:0', gated_grpc: true }), /gated_grpc is not supported/],
];
