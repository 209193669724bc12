/** Other kernels that give an eager op's result sooner than its own. A graph gets the like from the engine's rewrites. */
import type { Attrs } from '../backend/attrs.js';
import type { Pointer } from '../backend/drivers/driver.js';
import { Kernel } from '../backend/kernel.js';
import { maxPoolGradient, usesOneDnn } from '../backend/one-dnn.js';
import { sizeOf, type Shape } from '../base/shapes.js';
import { opNamed, type Op } from './op.js';
import type { ConcreteValue, Value } from './value.js';

export interface Shortcut {
  /** New handles to the results, or undefined where it does not suit these inputs. */
  run(inputs: readonly ConcreteValue[]): Pointer[] | undefined;
  readonly kernels: readonly Kernel[];
}

type Maker = (op: Op, inputs: readonly Value[], attrs: Attrs, device: string | undefined) => Shortcut | undefined;

const SMALL_INPUT = 4096;

/** Whether the engine's overhead is most of the time that an op takes on it. */
export function isSmall({ shape }: Pick<Value, 'shape'>): boolean {
  return sizeOf(shape) <= SMALL_INPUT;
}

const isSmallMatrix = (value: Value): boolean => value.shape.length === 2 && isSmall(value);

/** oneDNN swaps MatMul for an op of its own on every call, which takes as long as a small product. It leaves V3 alone. */
const smallProduct: Maker = (op, inputs, attrs, device) => {
  const { transpose_a: adj_x, transpose_b: adj_y } = op.withDefaults(attrs);
  const product = opNamed('BatchMatMulV3');
  const encoded = product.encode(inputs, { adj_x, adj_y, Tout: 'float32' });
  const kernel = new Kernel(product.name, encoded, 1, device, op.name);
  return { kernels: [kernel], run: (values) => (values.every(isSmallMatrix) ? kernel.run(values) : undefined) };
};

const poolGradient: Maker = (op, _, attrs, device) => {
  const { padding, data_format } = op.withDefaults(attrs);
  const [ksize, strides] = [[...(attrs.ksize as Shape)], [...(attrs.strides as Shape)]];
  if (padding === 'EXPLICIT' || data_format !== 'NHWC' || ksize[3] !== 1 || strides[3] !== 1) return undefined;
  // It may send the gradient of a window of -Infinity into a margin.
  const hasMargins = ([input, pooled]: readonly Value[]): boolean =>
    [1, 2].some((axis) => (pooled.shape[axis] - 1) * strides[axis] + ksize[axis] > input.shape[axis]);
  const { kernels, run } = maxPoolGradient({ ksize, strides, padding }, device);
  const suits = (inputs: readonly Value[]): boolean =>
    !isSmall(inputs[0]) && !hasMargins(inputs) && inputs[0].device?.startsWith('CPU') === true;
  return { kernels, run: (inputs) => (suits(inputs) ? run(inputs) : undefined) };
};

const MAKERS = new Map([
  ['MatMul', smallProduct],
  ['MaxPoolGrad', poolGradient],
]);

/** The shortcut for an op with these dtypes and attrs, if it has one. */
export const shortcutFor: Maker = (op, inputs, attrs, device) => {
  const make = MAKERS.get(op.name);
  return make && inputs[0].dtype === 'float32' && usesOneDnn() ? make(op, inputs, attrs, device) : undefined;
};
