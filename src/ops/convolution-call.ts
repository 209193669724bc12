/** A call of one of the engine's convolution ops, put in the terms of convolve.ts. */
import type { Shape } from '../base/shapes.js';
import type { AnyTensor } from '../core/tensor.js';
import { DEPTHWISE, convolve, convolveToFilter, convolveToInput } from './convolve.js';
import type { Convolution, ConvolutionKernels } from './convolve.js';
import { reshape } from './shape.js';
import { layoutOf, windowOf, type Layout, type WindowAttrs } from './windows.js';

/** Its methods take and give tensors as the op lays them out. Call them in a scope. */
export class ConvolutionCall {
  readonly layout: Layout;
  readonly convolution: Convolution;

  constructor(
    kernels: ConvolutionKernels,
    input: Shape,
    private readonly filter: Shape,
    attrs: WindowAttrs,
  ) {
    this.layout = layoutOf(attrs);
    const shape = this.layout.order(input);
    this.convolution = {
      input: shape,
      filter: kernels === DEPTHWISE ? [filter[0], filter[1], 1, filter[2] * filter[3]] : filter,
      window: windowOf(shape, filter.slice(0, -2), attrs),
    };
  }

  forward(x: AnyTensor, filter: AnyTensor): AnyTensor {
    return this.layout.leave(convolve(this.layout.enter(x), this.grouped(filter), this.convolution));
  }

  toInput(y: AnyTensor, filter: AnyTensor): AnyTensor {
    return this.layout.leave(convolveToInput(this.layout.enter(y), this.grouped(filter), this.convolution));
  }

  toFilter(x: AnyTensor, y: AnyTensor): AnyTensor {
    const filter = convolveToFilter(this.layout.enter(x), this.layout.enter(y), this.convolution);
    return this.filter === this.convolution.filter ? filter : reshape(filter, this.filter);
  }

  private grouped(filter: AnyTensor): AnyTensor {
    return this.filter === this.convolution.filter ? filter : reshape(filter, this.convolution.filter);
  }
}
