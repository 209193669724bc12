// Calls on which the sweep saw the bare engine abort, hang, or answer from unwritten memory.
import { ones, tensor, type DType } from 'tapeflow';

/** What is expected is the message of an error, or the first output. */
export type Finding = [op: string, mistake: string, make: () => Record<string, unknown>, expected: unknown];

const f = (...shape: number[]) => ones(shape);
const of = (dtype: DType, ...shape: number[]) => ones(shape, { dtype });
const plane = { ksize: [1, 2, 2, 1], strides: [1, 1, 1, 1], padding: 'VALID' };
const volume = { ksize: [1, 2, 2, 2, 1], strides: [1, 1, 1, 1, 1], padding: 'VALID' };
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
];
