import type { DType } from '../base/dtypes.js';
import { ArgumentError } from '../base/errors.js';
import { show } from '../base/options.js';
import { scope } from '../core/claim.js';
import type { AnyTensor, Tensor } from '../core/tensor.js';
import { identity } from '../ops/identity.js';
import { Layer, checkNoMode } from './layer.js';

/** A step of {@link Sequential}: a layer, or a function such as `relu`. */
export type Stage =
  | ((x: AnyTensor) => AnyTensor)
  | {
      /** Applies the layer. */
      call(x: AnyTensor): AnyTensor;
    };

/** Layers and functions, each applied to the result of the one before. `D` is the dtype of the last result. */
export class Sequential<D extends DType = 'float32'> extends Layer {
  /** The stages, in order. */
  readonly layers: readonly Stage[];

  constructor(layers: readonly Stage[]) {
    super();
    if (!Array.isArray(layers)) throw new ArgumentError('Sequential', 'it takes one array of layers and functions');
    const stray = layers.findIndex((stage) => typeof stage?.call !== 'function');
    if (stray >= 0) {
      throw new ArgumentError('Sequential', `entry ${stray} is neither a layer nor a function: ${show(layers[stray])}`);
    }
    const unmade = layers.findIndex((stage) => typeof stage === 'function' && stage.prototype instanceof Layer);
    if (unmade >= 0) {
      const { name } = layers[unmade] as () => AnyTensor;
      throw new ArgumentError('Sequential', `entry ${unmade} is the class ${name}; make a layer with new ${name}(...)`);
    }
    this.layers = [...layers];
  }

  /** Runs the stages. */
  call(x: AnyTensor, ...none: []): Tensor<D> {
    checkNoMode('Sequential', none);
    const run = (input: AnyTensor, stage: Stage): AnyTensor =>
      typeof stage === 'function' ? stage(input) : stage.call(input);
    return scope(() => this.layers.reduce(run, identity(x)));
  }
}
