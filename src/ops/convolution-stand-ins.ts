/**
 * Without oneDNN, and in float64 with it, the engine's kernels refuse most dilated and grouped convolutions. `raw`
 * runs those through convolve.ts, so that what works does not depend on the setting or the dtype.
 */
import type { Attrs } from '../backend/attrs.js';
import { applyAll, type Input } from '../core/apply.js';
import { scope } from '../core/claim.js';
import type { Op } from '../core/op.js';
import { PRECONDITIONS } from '../core/preconditions/index.js';
import { integersOf, type AnyTensor } from '../core/tensor.js';
import { ConvolutionCall } from './convolution-call.js';
import { DEPTHWISE, PLANAR, VOLUMETRIC, groupsOf, type ConvolutionKernels } from './convolve.js';
import { asTensor, identity } from './identity.js';
import type { WindowAttrs } from './windows.js';

type Side = keyof ConvolutionKernels;

function isRefused(kernels: ConvolutionKernels, { convolution }: ConvolutionCall): boolean {
  const { dilations, strides } = convolution.window;
  if (dilations.some((dilation) => dilation > 1)) return true;
  return kernels === DEPTHWISE ? strides[0] !== strides[1] : groupsOf(convolution) > 1;
}

function standIn(
  kernels: ConvolutionKernels,
  side: Side,
  op: Op,
  operands: readonly Input[],
  attrs: Attrs,
): AnyTensor[] {
  const tensors = operands.map(asTensor);
  const [first, second, y] = tensors;
  const input = side === 'toInput' ? integersOf(first, op.name) : first.shape;
  const filter = side === 'toFilter' ? integersOf(second, op.name) : second.shape;
  const window = op.withDefaults(attrs) as Attrs & WindowAttrs;
  const isWellFormed =
    input.length === (kernels === VOLUMETRIC ? 5 : 4) &&
    [input, filter, window.strides, window.dilations].every(
      (list) => Array.isArray(list) && list.length === input.length,
    ) &&
    ['SAME', 'VALID', 'EXPLICIT'].includes(window.padding);
  const call = isWellFormed ? new ConvolutionCall(kernels, input, filter, window) : undefined;
  if (!call || !isRefused(kernels, call)) return applyAll(op, operands, attrs);
  // The call must be as sound as the kernel would want it.
  const values = tensors.map((each) => identity(each).value);
  op.encode(values, attrs);
  PRECONDITIONS.get(op.name)?.(values, attrs, op);
  if (side === 'forward') return [call.forward(first, second)];
  return [side === 'toInput' ? call.toInput(y, second) : call.toFilter(first, y)];
}

/** What `raw` calls in place of `applyAll`, by the name of the op. */
export const STAND_INS = new Map<string, (op: Op, operands: readonly Input[], attrs?: Attrs) => AnyTensor[]>();

for (const kernels of [PLANAR, DEPTHWISE, VOLUMETRIC]) {
  for (const side of ['forward', 'toInput', 'toFilter'] as const) {
    // Conv2D itself takes every window.
    if (kernels[side] === PLANAR.forward) continue;
    STAND_INS.set(kernels[side], (op, operands, attrs = {}) =>
      scope(() => standIn(kernels, side, op, operands, attrs)),
    );
  }
}
