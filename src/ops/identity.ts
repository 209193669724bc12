/** Ops that change what a value is to the transforms, and not its elements. They run no kernel. */
import type { DType } from '../base/dtypes.js';
import { apply, type Input } from '../core/apply.js';
import { Primitive } from '../core/op.js';
import { Tensor, checkTensor, type AnyTensor } from '../core/tensor.js';

function aliasing(name: string): Primitive {
  return new Primitive(name, { inputs: [{ name: 'input' }], outputs: [{ name: 'output' }] }, ([x]) => [x.alias()]);
}

export const ALIAS = aliasing('Alias');
export const STOP_GRADIENT = aliasing('stopGradient');

/** A new tensor with the elements of `x`. An op with nothing to do returns this, since a tape can watch it apart from `x`. */
export function identity<D extends DType>(x: Tensor<D>): Tensor<D> {
  checkTensor('identity', x);
  return apply(ALIAS, [x]);
}

/** The elements of `x`, as a constant that no gradient flows through. */
export function stopGradient<D extends DType>(x: Tensor<D>): Tensor<D> {
  checkTensor('stopGradient', x);
  return apply(STOP_GRADIENT, [x]);
}

/** A tensor for an input that may be a borrowed constant. Call it in a scope. */
export function asTensor(input: Input): AnyTensor {
  return input instanceof Tensor ? input : new Tensor(input.retain());
}
