/** Draws that the records of elementwise ops share. */
import type { Arguments, Data, Draw } from './record.js';

export type Drawer = (d: Draw, shape: number[]) => Data;

export const real: Drawer = (d, shape) => d.real(shape);
export const nonzero: Drawer = (d, shape) => d.nonzero(shape);
export const positive: Drawer = (d, shape) => d.positive(shape);
export const mask: Drawer = (d, shape) => d.mask(shape);
export const between =
  (min: number, max: number): Drawer =>
  (d, shape) =>
    d.between(shape, min, max);

/** Draws operands by name, in shapes that broadcast together. */
export function broadcasting(drawers: Record<string, Drawer>): (d: Draw) => Arguments {
  return (d) => {
    const shapes = d.broadcastable(Object.keys(drawers).length);
    return Object.fromEntries(Object.entries(drawers).map(([name, draw], at) => [name, draw(d, shapes[at])]));
  };
}

/** Draws operands by name, in one shape. Those in `mayBeScalar` are scalars half the time. */
export function alike(drawers: Record<string, Drawer>, mayBeScalar: string[] = []): (d: Draw) => Arguments {
  return (d) => {
    const shape = d.shape();
    const shapeOf = (name: string) => (mayBeScalar.includes(name) && d.bool() ? [] : shape);
    return Object.fromEntries(Object.entries(drawers).map(([name, draw]) => [name, draw(d, shapeOf(name))]));
  };
}
