/** Ops with kinks and steps. Their rules route the gradient, since a product with a mask would make 0 * inf. */
import { mul, div, minimum, sign, sub } from '../../ops/arithmetic.js';
import { greater, greaterEqual, less, lessEqual, where } from '../../ops/comparison.js';
import { zerosOf } from '../../ops/creation.js';
import { logicalAnd } from '../../ops/logic.js';
import { raw } from '../../ops/raw.js';
import { round } from '../../ops/rounding.js';
import { elementwise, linear, type AnyRule } from '../rule.js';

function extremum(op: typeof raw.Maximum, winsOver: typeof greaterEqual): AnyRule {
  return elementwise(op).joint(['x', 'y'], ['x', 'y'], (g, { x, y }, _, needed) => {
    const isFirst = winsOver(x, y);
    return { x: needed.x ? where(isFirst, g, 0) : undefined, y: needed.y ? where(isFirst, 0, g) : undefined };
  });
}

const CLIP_INPUTS = ['t', 'clip_value_min', 'clip_value_max'] as const;

export const piecewiseRules: AnyRule[] = [
  elementwise(raw.Abs).wrt('x', ['x'], (g, { x }) => mul(g, sign(x))),
  extremum(raw.Maximum, greaterEqual),
  extremum(raw.Minimum, lessEqual),
  // Where the bounds cross, the kernel gives the lower one.
  elementwise(raw.ClipByValue).joint(CLIP_INPUTS, CLIP_INPUTS, (g, values, _, needed) => {
    const { t, clip_value_min: min, clip_value_max: max } = values;
    return {
      t: needed.t ? where(logicalAnd(greaterEqual(t, min), lessEqual(t, max)), g, 0) : undefined,
      clip_value_min: needed.clip_value_min ? where(less(minimum(t, max), min), g, 0) : undefined,
      clip_value_max: needed.clip_value_max
        ? where(logicalAnd(greater(t, max), greaterEqual(max, min)), g, 0)
        : undefined,
    };
  }),

  elementwise(raw.SelectV2)
    .wrt('t', ['condition'], (g, { condition }) => where(condition, g, 0))
    .wrt('e', ['condition'], (g, { condition }) => where(condition, 0, g)),
  linear(raw.Select)
    .wrt('t', ['condition'], (g, { condition }) => raw.Select({ condition, t: g, e: zerosOf(g) }))
    .wrt('e', ['condition'], (g, { condition }) => raw.Select({ condition, t: zerosOf(g), e: g })),

  ...[raw.Floor, raw.Ceil, raw.Rint, raw.Round].map((op) => elementwise(op).zero('x')),
  ...[raw.FloorDiv, raw.TruncateDiv].map((op) => elementwise(op).zero('x', 'y')),
  // The quotient comes from the remainder: x / y may round up to a whole number that the kernel did not reach.
  ...[raw.FloorMod, raw.TruncateMod, raw.Mod].map((op) =>
    elementwise(op)
      .wrt('x', [], (g) => g)
      .wrt('y', ['x', 'y', 'z'], (g, { x, y, z }) => mul(g, round(div(sub(z, x), y)))),
  ),
  elementwise(raw.NextAfter)
    .wrt('x1', [], (g) => g)
    .zero('x2'),
];
