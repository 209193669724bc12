/** Draws windows that slide over images and volumes, as the engine's ops describe them. */
import type { Draw } from './draw.js';

export interface DrawnWindow {
  batch: number;
  /** The lengths of the input's spatial axes. */
  lengths: number[];
  size: number[];
  /** The lengths of the output's. */
  counts: number[];
  attrs: { strides: number[]; padding: string; explicit_paddings?: number[] };
  dilations: number[];
}

export const framed = (inner: number[]): number[] => [1, ...inner, 1];

/** Every window holds an element of the input. */
export function drawWindow(
  d: Draw,
  axes: number,
  { dilated = false, explicit = false, evenStrides = false } = {},
): DrawnWindow {
  const size = d.ints(axes, 1, axes === 2 ? 3 : 2);
  const strides = evenStrides ? new Array(axes).fill(d.int(1, 2)) : d.ints(axes, 1, 3);
  const dilations = d.ints(axes, 1, dilated ? 2 : 1);
  const spans = size.map((taps, axis) => (taps - 1) * dilations[axis] + 1);
  const lengths = spans.map((span) => span + d.int(0, axes === 2 || span === 1 ? 2 : 1));
  const padding = d.pick('VALID', 'SAME', ...(explicit ? ['EXPLICIT'] : []));
  const margins = size.map((taps) => (padding === 'EXPLICIT' ? d.ints(2, 0, taps - 1) : [0, 0]));
  const counts = lengths.map((length, axis) => {
    const starts = padding === 'SAME' ? length : length + margins[axis][0] + margins[axis][1] - spans[axis] + 1;
    return Math.ceil(starts / strides[axis]);
  });
  const given = padding === 'EXPLICIT' && { explicit_paddings: [0, 0, ...margins.flat(), 0, 0] };
  const attrs = { strides: framed(strides), padding, ...given };
  return { batch: d.size(2), lengths, size, counts, attrs, dilations: framed(dilations) };
}
