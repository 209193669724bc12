/** The sizes of sliding windows, which convolutions, pools and patches share. */
import type { Attrs } from '../../backend/attrs.js';
import { ArgumentError } from '../../base/errors.js';
import { formatShape, type Shape } from '../../base/shapes.js';
import type { Op } from '../op.js';

/** Kernels multiply sizes, strides and dilations in 32 bits. */
const LONGEST_STEP = 2 ** 15;

const NO_MARGINS: readonly number[] = [];

export function channelAxisOf(attrs: Attrs, rank: number): number {
  return (attrs.data_format as string | undefined)?.startsWith('NC') ? 1 : rank - 1;
}

/** Checks a list with an entry for each axis of `input`. That of the batch must be 1, and so must that of `flatAxis`. */
export function checkSteps(op: Op, name: string, steps: readonly number[], input: Shape, flatAxis: number): void {
  const rank = input.length;
  let fits = steps.length === rank && steps[0] === 1 && steps[flatAxis] === 1;
  for (let axis = 0; fits && axis < rank; axis++) {
    fits = steps[axis] >= 1 && steps[axis] <= Math.max(LONGEST_STEP, input[axis]);
  }
  if (fits) return;
  const wanted = `${rank} numbers from 1 to ${LONGEST_STEP} or the input's size, with 1 for the batch`;
  throw new ArgumentError(
    op.name,
    `${name} must be ${wanted}${flatAxis ? ' and the channels' : ''}, not ${formatShape(steps)}`,
  );
}

export function checkMargins(op: Op, attrs: Attrs, rank: number): void {
  const margins = (attrs.explicit_paddings ?? NO_MARGINS) as readonly number[];
  if (attrs.padding !== 'EXPLICIT') {
    if (margins.length === 0) return;
    throw new ArgumentError(op.name, "explicit_paddings needs the padding 'EXPLICIT'");
  }
  let fits = margins.length === 2 * rank;
  for (let at = 0; fits && at < margins.length; at++) {
    const isSpatial = at > 1 && at >> 1 !== channelAxisOf(attrs, rank);
    fits = margins[at] >= 0 && margins[at] <= (isSpatial ? LONGEST_STEP : 0);
  }
  if (fits) return;
  const wanted = `${2 * rank} numbers from 0 to ${LONGEST_STEP}, with 0 for the batch and the channels`;
  throw new ArgumentError(op.name, `explicit_paddings must be ${wanted}, not ${formatShape(margins)}`);
}

/** How many windows of `span` elements fit along an axis of `length`; -1 if that is unknown. */
export function windowCount(attrs: Attrs, axis: number, length: number, span: number, stride: number): number {
  if (length < 0) return -1;
  if (attrs.padding === 'SAME') return Math.ceil(length / stride);
  const margins = attrs.padding === 'EXPLICIT' && (attrs.explicit_paddings as readonly number[]);
  const padded = margins ? margins[2 * axis] + length + margins[2 * axis + 1] : length;
  return Math.max(0, Math.floor((padded - span) / stride) + 1);
}
