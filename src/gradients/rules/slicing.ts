/** Rules for slicing and padding, each of which is the other's transpose. */
import type { Shape } from '../../base/shapes.js';
import { integersOf, type AnyTensor } from '../../core/tensor.js';
import { add } from '../../ops/arithmetic.js';
import { full, tensor, zerosOf } from '../../ops/creation.js';
import { gather } from '../../ops/gather.js';
import { paddingsInput } from '../../ops/pad.js';
import { isReadable, repeated } from '../../ops/positions.js';
import { raw } from '../../ops/raw.js';
import { checkKnown, reshape } from '../../ops/shape.js';
import { sumWhere, withShape } from '../routing.js';
import { linear, type AnyRule } from '../rule.js';
import { unbroadcast } from '../unbroadcast.js';

const MASKS = ['begin_mask', 'end_mask', 'ellipsis_mask', 'new_axis_mask', 'shrink_axis_mask'] as const;
const BOUNDS = ['begin', 'end', 'strides'] as const;

type Masks = Record<(typeof MASKS)[number], number>;
type Bounds = Record<(typeof BOUNDS)[number], AnyTensor>;

/** The arguments that name the same part for another op of the StridedSlice family. */
function samePart({ begin, end, strides }: Bounds, attrs: Masks): Bounds & Masks {
  return { begin, end, strides, ...(Object.fromEntries(MASKS.map((name) => [name, attrs[name]])) as Masks) };
}

/** Zeros of `shape`, with `g` placed at `begin`. */
function placed(g: AnyTensor, begin: AnyTensor, shape: Shape): AnyTensor {
  checkKnown('the gradient of Slice', g);
  if (g.rank === 0) return g;
  if (isReadable(begin)) {
    const margins = integersOf(begin).map((before, axis) => [before, shape[axis] - before - g.shape[axis]] as const);
    return raw.Pad({ input: g, paddings: paddingsInput(margins) });
  }
  const end = add(begin, tensor(g.shape, { dtype: begin.dtype }));
  return raw.StridedSliceGrad({ shape, begin, end, strides: repeated(1, g.rank), dy: g });
}

/** The part of `g` inside the paddings. */
function interior(g: AnyTensor, paddings: AnyTensor, shape: Shape): AnyTensor {
  if (g.rank === 0) return g;
  const begin = isReadable(paddings)
    ? integersOf(paddings).filter((_, index) => index % 2 === 0)
    : gather(paddings, 0, { axis: 1 });
  // Slice would read a size that jit cannot tell, -1, as "all the rest".
  checkKnown('the gradient of Pad', { dtype: g.dtype, shape });
  return withShape(raw.Slice({ input: g, begin, size: shape }), shape);
}

export const slicingRules: AnyRule[] = [
  linear(raw.Slice).wrt('input', ['begin'], (g, { input, begin }) => {
    checkKnown('the gradient of Slice', input);
    return placed(g, begin, input.shape);
  }),
  linear(raw.StridedSlice).wrt('input', BOUNDS, (g, values, attrs) => {
    checkKnown('the gradient of StridedSlice', values.input);
    return raw.StridedSliceGrad({ shape: values.input.shape, dy: g, ...samePart(values, attrs) });
  }),
  linear(raw.StridedSliceGrad).wrt('dy', BOUNDS, (g, values, attrs) =>
    withShape(raw.StridedSlice({ input: g, ...samePart(values, attrs) }), values.dy.shape),
  ),
  linear(raw.TensorStridedSliceUpdate)
    .wrt('input', BOUNDS, (g, values, attrs) =>
      raw.TensorStridedSliceUpdate({ input: g, value: zerosOf(values.value), ...samePart(values, attrs) }),
    )
    .wrt('value', BOUNDS, (g, values, attrs) => {
      const { shape } = values.value;
      const part = raw.StridedSlice({ input: g, ...samePart(values, attrs) });
      // The value broadcasts, and may have leading axes of size 1 that the part lacks.
      return reshape(unbroadcast(part, shape.slice(Math.max(0, shape.length - part.rank))), shape);
    }),

  linear(raw.Pad).wrt('input', ['paddings'], (g, { input, paddings }) => interior(g, paddings, input.shape)),
  linear(raw.PadV2)
    .wrt('input', ['paddings'], (g, { input, paddings }) => interior(g, paddings, input.shape))
    .wrt('constant_values', ['paddings'], (g, { input, paddings }) =>
      sumWhere(raw.PadV2({ input: full(input.shape, false), paddings, constant_values: true }), g),
    ),
  linear(raw.MirrorPad).wrt('input', ['paddings'], (g, { input, paddings }, { mode }) =>
    withShape(raw.MirrorPadGrad({ input: g, paddings, mode }), input.shape),
  ),
  linear(raw.MirrorPadGrad).wrt('input', ['paddings'], (g, { input, paddings }, { mode }) =>
    withShape(raw.MirrorPad({ input: g, paddings, mode }), input.shape),
  ),
];
