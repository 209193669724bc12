/**
 * Eager automatic differentiation on TensorFlow's kernels.
 * @module tapeflow
 */
/// <reference types="node" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
import './ops/methods.js';

// Tensors, memory and errors
export type {
  Complex,
  ComplexNumber,
  DType,
  Differentiable,
  Element,
  FlatData,
  Float,
  Index,
  Integer,
  Numeric,
  Real,
} from './base/dtypes.js';
export {
  ArgumentError,
  DTypeError,
  DisposedError,
  EngineError,
  FileError,
  GradientError,
  ShapeError,
  TapeflowError,
  TraceError,
} from './base/errors.js';
export type { Nested } from './base/host-data.js';
export type { Axes, Shape } from './base/shapes.js';
export type { GrapplerPass } from './backend/settings.js';
export { dispose, keep, scope } from './core/claim.js';
export { collect, memory, type MemoryUsage } from './core/collector.js';
export { configure, type Configuration } from './core/configure.js';
export { IndexedSlices, type Gradient } from './core/indexed-slices.js';
export { Tensor, type AnyTensor } from './core/tensor.js';
export {
  arange,
  eye,
  full,
  linspace,
  ones,
  onesLike,
  tensor,
  zeros,
  zerosLike,
  type TensorData,
} from './ops/creation.js';
export type { Operand } from './ops/operands.js';
export { raw } from './ops/raw.js';
export { Rng } from './ops/rng.js';
export { Variable, variable, type VariableOptions } from './ops/variable.js';

// Elementwise ops
export { divNoNan } from './ops/absorbing.js';
export {
  abs,
  add,
  addN,
  clip,
  div,
  maximum,
  minimum,
  mul,
  neg,
  pow,
  reciprocal,
  rsqrt,
  sign,
  sqrt,
  square,
  sub,
} from './ops/arithmetic.js';
export { angle, complex, imag, real } from './ops/complex.js';
export { equal, greater, greaterEqual, less, lessEqual, notEqual, where } from './ops/comparison.js';
export { cast, conjugate as conj } from './ops/conversion.js';
export {
  acos,
  acosh,
  asin,
  asinh,
  atan,
  atan2,
  atanh,
  cos,
  cosh,
  erf,
  exp,
  expm1,
  hypot,
  log,
  log10,
  log1p,
  log2,
  logaddexp,
  relu,
  sigmoid,
  sin,
  sinh,
  tan,
  tanh,
} from './ops/elementary.js';
export { isFinite, isInf, isNaN, logicalAnd, logicalNot, logicalOr, logicalXor } from './ops/logic.js';
export { ceil, floor, floorDivide, mod, round, trunc } from './ops/rounding.js';
export * as special from './ops/special/index.js';
export { stopGradient } from './ops/identity.js';

// Reductions
export { argmax, argmin, type ArgmaxOptions } from './ops/argmax.js';
export { cumprod, cumsum, cumulativeLogsumexp, type CumulativeOptions } from './ops/cumulative.js';
export { all, any, max, mean, min, prod, sum, type ReduceOptions } from './ops/reduce.js';
export { segmentMax, segmentMean, segmentMin, segmentProd, segmentSum, type SegmentOptions } from './ops/segments.js';
export { logSoftmax, logsumexp, softmax } from './ops/softmax.js';
export { argsort, median, quantile, sort, topk, type SortOptions, type Topk, type TopkOptions } from './ops/sort.js';
export { norm, std, variance, type NormOptions, type VarianceOptions } from './ops/statistics.js';

// Shapes and indexing
export { einsum } from './ops/einsum.js';
export { booleanMask, gather, gatherNd, takeAlongAxis, type GatherOptions, type Indices } from './ops/gather.js';
export { oneHot, type OneHotOptions } from './ops/one-hot.js';
export { pad, type PadOptions } from './ops/pad.js';
export { flip, repeat, roll, tile } from './ops/rearrange.js';
export { putAlongAxis, scatter, scatterNd, type ScatterOptions } from './ops/scatter.js';
export {
  broadcastTo,
  concat,
  expandDims,
  flatten,
  moveAxis,
  reshape,
  split,
  squeeze,
  stack,
  swapAxes,
  transpose,
  unstack,
} from './ops/shape.js';
export { slice, updateSlice, type Selector } from './ops/slice.js';
export { sparseMatmul, sparseToDense, type SparseTensor } from './ops/sparse.js';

// Linear algebra, signals and images
export * as fft from './ops/fft/index.js';
export * as image from './ops/image/index.js';
export * as linalg from './ops/linalg/index.js';
export { dot, matmul, outer, type MatmulOptions } from './ops/matmul.js';

// Gradients and transforms
export { registerGradient, type Registration } from './gradients/registry.js';
export { rule, type Rule } from './gradients/rule.js';
export { customGradient } from './tape/custom-gradient.js';
export { GradientTape, type GradientOptions, type TapeOptions } from './tape/gradient-tape.js';
export type { DenseGradients, Gradients } from './tape/gradient-types.js';
export { grad, valueAndGrad, vjp, type Pullback } from './transforms/grad.js';
export { detectAnomaly } from './transforms/anomaly.js';
export { cond } from './transforms/control/cond.js';
export { recompute } from './transforms/control/recompute.js';
export { scan, type ScanOptions } from './transforms/control/scan.js';
export { hessian, jacobian, type Jacobian } from './transforms/jacobian.js';
export { jit, type JitOptions, type JitReport, type Jitted } from './transforms/jit/jit.js';
export { hvp, jvp } from './transforms/jvp.js';
export { vmap, type VmapOptions } from './transforms/vmap.js';

// Layers
export * as nn from './nn/index.js';

// Optimisers and data
export * as data from './data/index.js';
export { GradientAccumulator } from './optim/accumulator.js';
export { Adagrad, type AdagradOptions } from './optim/adagrad.js';
export { Adam, AdamW, type AdamOptions, type AdamWOptions } from './optim/adam.js';
export { clipByGlobalNorm, clipByValue, globalNorm } from './optim/clipping.js';
export { LBFGS, type LBFGSOptions, type Minimum } from './optim/lbfgs.js';
export { mixedPrecision } from './optim/mixed-precision.js';
export { MovingAverage } from './optim/moving-average.js';
export type { Optimizer, Schedule } from './optim/optimizer.js';
export { RMSprop, type RMSpropOptions } from './optim/rmsprop.js';
export { cosineDecay, stepDecay, warmup } from './optim/schedules.js';
export { SGD, type SGDOptions } from './optim/sgd.js';

// Files
export * as checkpoint from './checkpoint/index.js';
export * as files from './checkpoint/files.js';
export * as savedModel from './checkpoint/saved-model/index.js';

// Devices, clusters and monitoring
export { devices, withDevice } from './core/devices.js';
export * as distribute from './distribute/index.js';
export * as metrics from './monitor/metrics/index.js';
export { profile, type Profile, type ProfileRow } from './monitor/profile.js';
export { SummaryWriter } from './monitor/summary-writer.js';
export { loadOpLibrary, loadPlugin, type CustomOp } from './ops/plugins.js';
export { ProgressBar, type ProgressOptions } from './monitor/progress.js';
