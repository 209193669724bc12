import { alike, between, broadcasting, mask, nonzero, real, type Drawer } from '../operands.js';
import { cases, mapData } from '../record.js';

/** Eighths plus `offset`. Operands with different offsets never tie. */
const staggered =
  (offset: number): Drawer =>
  (d, shape) =>
    mapData(d.real(shape), (x) => Math.round(x * 8) / 8 + offset);

/** Odd eighths over multiples of a half are never whole numbers. */
const dividend: Drawer = (d, shape) => mapData(d.real(shape), (x) => Math.round(x * 8) / 4 + 1 / 8);
const divisor: Drawer = (d, shape) => mapData(d.nonzero(shape, 0.5, 2), (x) => Math.round(x * 2) / 2);

const atSteps = { convention: 'A step adds nothing to the gradient, even at the step itself.' };

export default [
  cases('Abs', alike({ x: nonzero }), { convention: 'At the origin the gradient is 0.' }),
  cases('Maximum Minimum', broadcasting({ x: staggered(0), y: staggered(1 / 16) }), {
    convention: 'On a tie the first operand gets the whole gradient.',
  }),
  cases(
    'ClipByValue',
    alike({ t: staggered(0), clip_value_min: staggered(1 / 32 - 1), clip_value_max: staggered(1 + 3 / 32) }, [
      'clip_value_min',
      'clip_value_max',
    ]),
    { convention: 'A value on a bound keeps its gradient, and the bound gets none.' },
  ),
  cases('SelectV2', broadcasting({ condition: mask, t: real, e: real })),
  cases('Select', (d) => {
    const shape = d.shape();
    return { condition: d.mask(d.pick(shape, shape.slice(0, 1), [])), t: d.real(shape), e: d.real(shape) };
  }),
  cases('Floor Ceil Rint Round', alike({ x: staggered(1 / 16) }), atSteps),
  cases('FloorDiv TruncateDiv FloorMod TruncateMod Mod', broadcasting({ x: dividend, y: divisor }), atSteps),
  cases('NextAfter', broadcasting({ x1: nonzero, x2: between(-3, 3) }), atSteps),
];
