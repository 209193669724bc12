// Mistakes on which the bare engine aborts, or gives garbage with no error. Each is made eagerly and under jit.
import assert from 'node:assert/strict';
import {
  Rng,
  Tensor,
  cast,
  fft,
  full,
  jit,
  linalg,
  ones,
  raw,
  registerGradient,
  rule,
  tensor,
  variable,
  zeros,
} from 'tapeflow';
import { checkGradients } from 'tapeflow/testing';
import { FINDINGS, type Finding } from './findings.js';

/** Calls `f` with the arguments, which are symbolic under jit. */
type Way = (f: (...args: any[]) => any, ...args: any[]) => any;

export const WAYS: Record<string, Way> = {
  eager: (f, ...args) => f(...args),
  jit: (f, ...args) => jit(f)(...args),
};

const ints = (data) => tensor(data, { dtype: 'int32' });

/** `make` gives the arguments of `f`. */
const refused =
  (message: RegExp, f: (...args: any[]) => any, make: () => any[] = () => []) =>
  (run: Way) =>
    assert.throws(
      () => run(f, ...make()),
      (error: any) => typeof error.code === 'string' && message.test(error.message),
    );

const on =
  (...shapes: number[][]) =>
  () =>
    shapes.map((shape) => ones(shape));
const valid = { strides: [1, 1, 1, 1], padding: 'VALID' } as const;

function leavesVariable(message: RegExp, write: (v: any, indices: any) => void, indices: unknown) {
  return (run: Way) => {
    const v = variable(zeros([3, 2]));
    assert.throws(() => run((at) => void write(v, at), ints(indices)), message);
    assert.deepEqual([...v.data()], [0, 0, 0, 0, 0, 0]);
  };
}

/** The tensors among the inputs are symbolic under jit. */
function fromSweep([op, mistake, make, expected]: Finding): [string, (run: Way) => void] {
  const check = (run: Way) => {
    const args = make();
    const tensors = Object.fromEntries(Object.entries(args).filter(([, value]) => value instanceof Tensor));
    const f = (given) => raw[op]({ ...args, ...given });
    if (expected instanceof RegExp) refused(expected, f, () => [tensors])(run);
    else assert.deepEqual([run(f, tensors)].flat()[0].toArray(), expected);
  };
  return [`${op} with ${mistake}`, check];
}

export const MISTAKES: Record<string, (run: Way) => void> = {
  ...Object.fromEntries(FINDINGS.map(fromSweep)),
  'a negative size': refused(/sizes are whole numbers/, () => zeros([-1, 2])),
  'a size that overflows': refused(/too many elements/, () => zeros([2 ** 40, 2 ** 40])),
  'rank 255': refused(/past the limit/, () => tensor([1], { shape: Array(255).fill(1) })),
  'ExpandDims up to rank 255': refused(
    /rank 65/,
    (x) => {
      for (let rank = 0; rank < 300; rank++) x = raw.ExpandDims({ input: x, dim: 0 });
    },
    on([]),
  ),
  'Pack up to rank 255': refused(
    /rank 65/,
    (x) => {
      for (let rank = 0; rank < 300; rank++) x = raw.Pack({ values: [x] });
    },
    on([]),
  ),
  'null for a tensor': refused(/Neg/, () => raw.Neg({ x: null })),
  'a disposed tensor': refused(/disposed/, () => {
    const x = tensor([1]);
    x.dispose();
    x.dispose();
    return raw.Neg({ x });
  }),
  'a negative entry in perm': refused(
    /perm must list each axis once/,
    (x) => raw.Transpose({ x, perm: [-1, 0] }),
    on([2, 3]),
  ),
  'a negative entry in a computed perm': refused(
    /perm must/,
    (x, perm) => raw.Transpose({ x, perm }),
    () => [ones([2, 3]), ints([-1, 0])],
  ),
  'ScatterNd with updates of low rank': refused(
    /updates must have shape \[2, 1\]/,
    (updates) => raw.ScatterNd({ indices: [[[0]], [[1]]], updates, shape: [4] }),
    on([2]),
  ),
  ...Object.fromEntries(
    ['Add', 'Update'].map((kind) => [
      `TensorScatter${kind} with updates of low rank`,
      refused(
        /updates must have shape \[2, 1\]/,
        (x, updates) => raw[`TensorScatter${kind}`]({ tensor: x, indices: [[[0]], [[1]]], updates }),
        on([4], [2]),
      ),
    ]),
  ),
  'ResourceGather of another dtype': refused(
    /holds float32, not float64/,
    (resource) => raw.ResourceGather({ resource, indices: [0], dtype: 'float64' }),
    () => [variable([1, 2])],
  ),
  'a descent step of another dtype': refused(
    /holds float32, not float64/,
    (v) => raw.ResourceApplyGradientDescent({ var: v, alpha: 1, delta: ones([2], { dtype: 'float64' }) }),
    () => [variable([1, 2])],
  ),
  'a slot of another dtype': refused(
    /accum holds int32/,
    (v, accum) => raw.ResourceApplyMomentum({ var: v, accum, lr: 1, grad: ones([2]), momentum: 0 }),
    () => [variable([1, 2]), variable(ints([1, 2]))],
  ),
  'RFFT of length 0': refused(/fft_length must be from 1/, (input) => raw.RFFT({ input, fft_length: [0] }), on([4])),
  'IRFFT of length 0': refused(
    /fft_length must be from 1/,
    (x) => raw.IRFFT({ input: cast(x, 'complex64'), fft_length: [0] }),
    on([4]),
  ),
  'Conv2D with no batch': refused(
    /input must have rank 4/,
    (input, filter) => raw.Conv2D({ input, filter, ...valid }),
    on([4, 4, 1], [2, 2, 1, 1]),
  ),
  'a depthwise convolution with no batch': refused(
    /input must have rank 4/,
    (input, filter) => raw.DepthwiseConv2dNative({ input, filter, ...valid }),
    on([4, 4, 1], [2, 2, 1, 1]),
  ),
  'Conv2DBackpropInput with three sizes': refused(
    /must list 4 sizes/,
    (filter, out_backprop) => raw.Conv2DBackpropInput({ input_sizes: [4, 4, 1], filter, out_backprop, ...valid }),
    on([2, 2, 1, 1], [1, 3, 3, 1]),
  ),
  'Conv3D with no batch': refused(
    /input must have rank 5/,
    (input, filter) => raw.Conv3D({ input, filter, strides: [1, 1, 1, 1, 1], padding: 'VALID' }),
    on([4, 4, 4, 1], [2, 2, 2, 1, 1]),
  ),
  'a filter larger than the image': refused(
    /spans more than the input/,
    (input, filter) => raw.Conv2D({ input, filter, ...valid }),
    on([1, 2, 2, 1], [3, 3, 1, 1]),
  ),
  'a convolution of no images'(run) {
    const y = run((input, filter) => raw.Conv2D({ input, filter, ...valid }), ones([0, 4, 4, 1]), ones([2, 2, 1, 1]));
    assert.deepEqual(y.shape, [0, 3, 3, 1]);
  },
  'rows too narrow': leavesVariable(
    /updates must have shape \[1, 2\]/,
    (resource, indices) => raw.ResourceScatterAdd({ resource, indices, updates: ones([1, 1]) }),
    [0],
  ),
  'rows too wide': leavesVariable(
    /updates must have shape \[1, 2\]/,
    (resource, indices) => raw.ResourceScatterUpdate({ resource, indices, updates: ones([1, 3]) }),
    [0],
  ),
  'a bad row after a good one': leavesVariable(
    /7 is not in \[0, 3\)/,
    (v, indices) => v.scatterAdd(indices, ones([2, 2])),
    [0, 7],
  ),
  'bad coordinates after good ones': leavesVariable(
    /5/,
    (ref, indices) => raw.ResourceScatterNdAdd({ ref, indices, updates: ones([2]) }),
    [
      [0, 0],
      [1, 5],
    ],
  ),
  'an assignment of another shape': leavesVariable(
    /must have shape \[3, 2\]/,
    (resource) => raw.AssignVariableOp({ resource, value: ones([2]) }),
    [],
  ),
  'an unknown attr': refused(
    /no input or attr named transposeA/,
    (a) => raw.MatMul({ a, b: a, transposeA: true } as any),
    on([2, 2]),
  ),
  'an attr against the dtype of an input': refused(
    /must be float64/,
    (x) => raw.Neg({ x, T: 'float64' } as any),
    on([2]),
  ),
  'too few elements for the shape': refused(/tensor/, () => tensor(['a'], { shape: [1000] })),
  'a symbol for a size': refused(/Symbol\(s\)/, () => zeros([Symbol('s') as any])),
  'a symbol for an axis': refused(/axis Symbol/, (x) => x.sum({ axis: [Symbol('s')] }), on([2])),
  'no boxes under XLA'() {
    const limits = { max_output_size: 2, iou_threshold: 0.5, score_threshold: 0, pad_to_max_output_size: true };
    const choose = jit((boxes, scores) => raw.NonMaxSuppressionV4({ boxes, scores, ...limits }), { compiler: 'xla' });
    assert.deepEqual(
      choose(ones([0, 4]), ones([0])).map((output) => output.toArray()),
      [[0, 0], 0],
    );
  },
  'a symbol for a dtype': refused(/not \[ Symbol/, () => fft.fftfreq(4, { dtype: [Symbol('s')] as any })),
  'a scalar and null for diagonals': refused(
    /lower must be a vector/,
    (x) => linalg.solveTridiagonal(x, x, null, x),
    on([]),
  ),
  'a check to the seventh order': refused(/at most 4/, () => checkGradients((x) => x.sum(), [ones([2])], { order: 7 })),
  'a rule for an input with no name': refused(/by their names/, () =>
    rule(raw.Neg).wrt(Object.create(null), [], (g) => g),
  ),
  'complex eigenvalues under XLA'() {
    const values = jit((input) => raw.SelfAdjointEigV2({ input })[0], { compiler: 'xla' });
    const diagonal = cast(tensor([2, 0, 0, 3], { shape: [2, 2] }), 'complex64');
    assert.deepEqual([...values(diagonal).data()], [2, 0, 3, 0]);
  },
  'a symbol for an op': refused(/the name of an op/, () => registerGradient(Symbol('s') as any, rule(raw.Neg))),
  'an unknown dtype': refused(/float33/, () => zeros([1], { dtype: 'float33' as any })),
  'bool bytes past 1': refused(/bool cannot hold 2/, () => tensor(Uint8Array.of(0, 2), { dtype: 'bool' })),
  'a read of a variable with no value': refused(/not been assigned|while jit|jit is tracing/, () => {
    const resource = raw.VarHandleOp({
      dtype: 'float32',
      shape: [2],
      shared_name: 'cd2c89b7-88b7-44c8-ad83-06c2a9158347',
    });
    return raw.ReadVariableOp({ resource, dtype: 'float32' });
  }),
  'Cholesky of a matrix that is not positive definite'(run) {
    full([8, 8], 7).dispose();
    const rows = run((input) => raw.Cholesky({ input }), full([8, 8], -1)).toArray();
    assert.deepEqual(
      rows,
      rows.map((row, i) => row.map((_, j) => (j > i ? 0 : NaN))),
    );
  },
  'Multinomial with no possible class': refused(
    /largest logit/,
    (logits) => raw.Multinomial({ logits, num_samples: 2 }),
    () => [full([1, 3], -Infinity)],
  ),
  'categorical with no possible class'(run) {
    const rng = new Rng(0);
    assert.throws(() => run((logits) => rng.categorical(logits), full([2, 3], -Infinity)), /largest logit/);
  },
};
