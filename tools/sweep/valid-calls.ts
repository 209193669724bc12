/** Valid calls of every op that the library uses, found by watching the engine while sound programs run. */
import { TapeflowError, raw, scope, tensor, variable, type DType } from 'tapeflow';
import { DTYPES } from '../../src/base/dtypes.js';
import { sizeOf } from '../../src/base/shapes.js';
import { activity, type Observer } from '../../src/core/activity.js';
import { readData } from '../../src/core/host.js';
import type { Value } from '../../src/core/value.js';
import { Case } from '../../test/property/laws/case.js';
import { loadRecords } from '../../test/property/topics.js';
import { readCases, replay } from '../../test/reference/replay.js';
import type { Call, Operand } from './call.js';
import { EXAMPLES } from './examples.js';
import { drawFrom } from './random.js';

const CALLS_AN_OP = 40;
const MOST_ELEMENTS = 600;

/** Ops of the non-differentiable list that no rule or function need emit. */
function callTheRest(): void {
  const [x, y] = [tensor([[1, 2], [3, 4], [5, 6]]), tensor([[2, 1], [3, 5], [8, 7]])]; // prettier-ignore
  const boxes = { boxes: [[0, 0, 1, 1], [0, 0, 2, 1]], scores: [1, 2], max_output_size: 2, iou_threshold: 0.4 }; // prettier-ignore
  const [v, a, b] = [variable(x), variable(x), variable(x)];
  const rates = { lr: 0.1, epsilon: 0.1, grad: y };
  const [bits, shape] = [tensor([1, 2, 0], { dtype: 'int32' }), tensor([2, 3], { dtype: 'int32' })];
  const seeded = { shape, seed: tensor([1, 2], { dtype: 'int32' }) };
  const stream = { key: [1], counter: [2, 3], alg: 1 };
  const bounds = { minval: tensor(0, { dtype: 'int32' }), maxval: tensor(5, { dtype: 'int32' }) };
  const coins = { counts: tensor([4, 50, 6]), probs: tensor([0.2, 0.5, 0.7]), dtype: 'int32' };
  const texts = ['hypothesis', 'truth'].flatMap((name) => [
    [`${name}_indices`, [[0, 0], [0, 1], [1, 0]]], // prettier-ignore
    [`${name}_values`, bits],
    [`${name}_shape`, [2, 2]],
  ]);
  const calls: Record<string, object> = {
    'BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift': { x: bits, y: bits },
    'PopulationCount InvertPermutation': { x: bits },
    ToBool: { input: x },
    DebugNanCount: { input: x, tensor_name: 'x:0' },
    UnravelIndex: { indices: bits, dims: shape },
    BroadcastArgs: { s0: shape, s1: shape },
    EditDistance: Object.fromEntries(texts),
    Assert: { condition: true, data: [x] },
    'RandomUniform RandomStandardNormal TruncatedNormal': { shape, dtype: 'float32' },
    RandomUniformInt: { shape, ...bounds },
    RandomPoissonV2: { shape, rate: x },
    'StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal StatelessRandomUniformFullInt': seeded,
    ['RandomUniform RandomNormal TruncatedNormal RandomUniformFullInt'.replace(/\w+/g, 'Stateless$&V2')]: {
      shape,
      ...stream,
    },
    StatelessRandomUniformInt: { ...seeded, ...bounds },
    StatelessRandomUniformIntV2: { shape, ...stream, ...bounds },
    StatelessRandomPoisson: { ...seeded, lam: coins.counts, dtype: 'int32' },
    StatelessRandomBinomial: { ...seeded, ...coins },
    StatefulRandomBinomial: {
      resource: variable(tensor([1, 2, 3], { dtype: 'int64' })),
      algorithm: 1,
      shape,
      ...coins,
    },
    StochasticCastToInt: { input: x, ...stream, Tout: 'int32' },
    NonMaxSuppressionWithOverlaps: { overlaps: [[1, 0], [0, 1]], scores: [1, 2], max_output_size: 2, overlap_threshold: 0.4, score_threshold: 0 }, // prettier-ignore
    ResourceStridedSliceAssign: { ref: v, begin: tensor([0], { dtype: 'int32' }), end: [3], strides: [1], value: y },
    'Equal NotEqual Greater GreaterEqual Less LessEqual ApproximateEqual': { x, y },
    'IsNan IsInf IsFinite ZerosLike OnesLike': { x },
    'Where Shape Size Rank StopGradient': { input: x },
    ShapeN: { input: [x, y] },
    'InTopK InTopKV2': { predictions: x, targets: [0, 1, 1], k: 1 },
    'ArgMax ArgMin': { input: x, dimension: 1 },
    Bucketize: { input: x, boundaries: [2, 4] },
    'LowerBound UpperBound': { sorted_inputs: x, values: y },
    HistogramFixedWidth: { values: x, value_range: [0, 5], nbins: 3 },
    'NonMaxSuppression NonMaxSuppressionV2': boxes,
    'NonMaxSuppressionV3 NonMaxSuppressionV4': { ...boxes, score_threshold: 0 },
    Multinomial: { logits: x, num_samples: 2 },
    StatelessMultinomial: { logits: x, num_samples: 2, seed: [1, 2] },
    VariableShape: { input: v },
    'VarIsInitializedOp DisableCopyOnRead': { resource: v },
    'AssignVariableOp AssignAddVariableOp AssignSubVariableOp': { resource: v, value: y },
    ['Add Sub Mul Div Min Max Update'.replace(/\w+/g, 'ResourceScatter$&')]: {
      resource: v,
      indices: [2, 0, 2],
      updates: y,
    },
    'ResourceScatterNdAdd ResourceScatterNdSub ResourceScatterNdUpdate ResourceScatterNdMax ResourceScatterNdMin': {
      ref: v,
      indices: [[2], [0], [2]],
      updates: y,
    },
    ResourceApplyGradientDescent: { var: v, alpha: 0.1, delta: y },
    ResourceApplyMomentum: { var: v, accum: a, lr: 0.1, grad: y, momentum: 0.5 },
    ResourceApplyAdagradV2: { var: v, accum: a, ...rates },
    ResourceApplyRMSProp: { var: v, ms: a, mom: b, rho: 0.5, momentum: 0.5, ...rates },
    ResourceApplyAdam: { var: v, m: a, v: b, beta1_power: 0.5, beta2_power: 0.5, beta1: 0.5, beta2: 0.5, ...rates },
  };
  for (const [ops, args] of Object.entries(calls)) for (const op of ops.split(' ')) raw[op](args);
}

function operandOf(value: Value): Operand {
  const { dtype, shape } = value.variable ?? value;
  const numbers = value.variable ? [1, 2, 3] : Array.from(readData(value, 'sweep') as ArrayLike<number>, Number);
  const data = numbers.map((x) => (Number.isFinite(x) ? Math.round(x * 1000) / 1000 : String(x)));
  return { dtype: dtype as DType, shape: [...shape], data };
}

/** Ops on strings name files, and those with no input have nothing to spoil. */
function canSweep(inputs: readonly Value[]): boolean {
  const specs = inputs.map((input) => input.variable ?? input);
  const isSmallAndNumeric = ({ dtype, shape }) =>
    dtype !== 'string' && DTYPES.includes(dtype) && sizeOf(shape) <= MOST_ELEMENTS;
  return specs.length > 0 && specs.every(isSmallAndNumeric);
}

/** Many of these programs are given a dtype that their op does not take. */
function attempt(program: () => unknown): void {
  try {
    scope(() => void program());
  } catch (error) {
    if (!(error instanceof TapeflowError)) throw error;
  }
}

export async function validCalls(): Promise<Record<string, Call[]>> {
  const found: Record<string, Call[]> = {};
  const seen: Record<string, number> = {};
  const d = drawFrom('valid');
  const observer: Observer = (op, inputs, attrs, run) => {
    const outputs = run();
    if (op.name === 'jit' || !canSweep(inputs)) return outputs;
    // Reservoir sampling, so that each of an op's calls has the same chance.
    const count = (seen[op.name] = (seen[op.name] ?? 0) + 1);
    const slot = count <= CALLS_AN_OP ? count - 1 : d.int(0, count - 1);
    if (slot >= CALLS_AN_OP) return outputs;
    activity.observer = undefined;
    const named = op.named(op.def.inputs, inputs.map(operandOf), attrs);
    activity.observer = observer;
    (found[op.name] ??= [])[slot] = { op: op.name, inputs: named, attrs: structuredClone({ ...attrs }), way: 'eager' };
    return outputs;
  };
  const records = (await loadRecords()).flatMap((each) => each.records);
  const source = { choice: (min, max) => d.int(min, max), elements: (count, min, max) => d.ints(count, min, max) };
  activity.observer = observer;
  try {
    scope(callTheRest);
    for (const reference of readCases('ops')) attempt(() => replay({ ...reference, second: null, tol: Infinity }));
    for (const example of EXAMPLES.filter(({ isPure }) => isPure)) attempt(() => example.run(example.make()));
    for (const record of records) {
      for (const dtype of ['float32', 'float32', 'float32', 'float32', 'float64', 'complex64'] as const) {
        if (record.dtypes && !record.dtypes.includes(dtype)) continue;
        const c = new Case(record, dtype, source);
        attempt(() => c.callAndPullBack(c.tensors(), c.vectorsLike(c.subject().outputs.map(({ x }) => x))));
        c.dispose();
      }
    }
  } finally {
    activity.observer = undefined;
  }
  return found;
}
