import { alike, between, broadcasting, positive, type Drawer } from '../operands.js';
import { cases, mapData } from '../record.js';

const order: Drawer = (d, shape) => mapData(d.between(shape, 0, 3), Math.round);
const negative = between(-1.75, -1.25);

const onlyIn = (input: string) => ({
  wrt: [input],
  convention: 'Only the last input has a gradient. Asking for that of another throws.',
});

export default [
  cases('Lgamma Digamma', alike({ x: positive })),
  cases('Lgamma Digamma', alike({ x: negative })),
  cases('Polygamma', broadcasting({ a: order, x: between(0.5, 3) }), onlyIn('x')),
  cases('Zeta', broadcasting({ x: between(1.5, 4), q: between(0.5, 3) }), onlyIn('q')),
  cases('Igamma Igammac', broadcasting({ a: positive, x: positive }), { order: 1 }),
  cases('Igamma Igammac IgammaGradA', broadcasting({ a: positive, x: positive }), { wrt: ['x'] }),
  cases('Betainc', alike({ a: positive, b: positive, x: between(0.125, 0.875) }, ['a', 'b', 'x']), onlyIn('x')),
];
