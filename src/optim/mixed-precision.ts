import { checkFunction, checkSynchronous } from '../base/options.js';
import { apply, valuesFrom } from '../core/apply.js';
import { dispatch, isTracked, withLayer, type Interpreter } from '../core/dispatch.js';

/** The ops whose time goes into multiplying. */
const PRODUCTS = new Set([
  'MatMul',
  'BatchMatMulV2',
  'Einsum',
  'Conv2D',
  'Conv2DBackpropInput',
  'Conv2DBackpropFilter',
]);

const narrowing: Interpreter = {
  tracks: isTracked,
  apply(op, inputs, attrs) {
    if (!PRODUCTS.has(op.name) || !inputs.some(({ dtype }) => dtype === 'float32')) return dispatch(op, inputs, attrs);
    return valuesFrom(() => {
      const narrow = inputs.map((x) => (x.dtype === 'float32' ? apply('Cast', [x], { DstT: 'bfloat16' }) : x));
      const product = apply(op, narrow, 'T' in attrs ? { ...attrs, T: 'bfloat16' } : attrs);
      return [apply('Cast', [product], { DstT: 'float32' })];
    });
  },
};

/**
 * Runs `fn` with its float32 matrix products and convolutions done in bfloat16. Parameters, results, gradients and all
 * other ops stay float32, and the loss needs no scaling. Use it inside `tape.record`, and the backward products follow.
 */
export function mixedPrecision<T>(fn: () => T): T {
  checkFunction('mixedPrecision', fn);
  return withLayer(narrowing, () => checkSynchronous('mixedPrecision', fn()));
}
