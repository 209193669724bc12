import { ArgumentError, ShapeError, type Described } from './errors.js';
import { show } from './options.js';

/** The size of each axis. Under `jit`, a size that depends on the data is -1. */
export type Shape = readonly number[];

/** One axis or several. Negative ones count from the end. */
export type Axes = number | readonly number[];

/** The engine aborts at rank 255; nothing real comes near this limit. */
export const MAX_RANK = 64;

export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

export function isKnown(shape: Shape): boolean {
  return !shape.includes(-1);
}

export function formatShape(shape: Shape): string {
  return `[${shape.join(', ')}]`;
}

/** The integers from `start` up to, but without, `stop`. */
export function range(start: number, stop: number): number[] {
  const values: number[] = [];
  for (let value = start; value < stop; value++) values.push(value);
  return values;
}

export function checkShape(subject: string, shape: unknown): asserts shape is Shape {
  if (!Array.isArray(shape)) throw new ArgumentError(subject, `a shape is an array of sizes, not ${show(shape)}`);
  if (shape.length > MAX_RANK) throw new ShapeError(subject, `rank ${shape.length} is past the limit of ${MAX_RANK}`);
  let elements = 1;
  for (const size of shape) {
    if (!Number.isSafeInteger(size) || size < 0) {
      throw new ShapeError(
        subject,
        `sizes are whole numbers from 0 up, but the shape is [${shape.map(show).join(', ')}]`,
      );
    }
    elements *= size || 1;
  }
  if (elements > 2 ** 48) throw new ShapeError(subject, `the shape ${formatShape(shape)} has too many elements`);
}

/** Turns an axis of `x` that may be negative into one from 0 up. `rank` is larger than x's where an axis is added. */
export function axisOf(subject: string, axis: number, x: Described, rank: number = x.shape.length): number {
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank) {
    throw new ShapeError(subject, `axis ${show(axis)} is out of range for rank ${rank}`, [x]);
  }
  return axis < 0 ? axis + rank : axis;
}

/** The same for several axes, which must differ. No axes given means all. */
export function axesOf(subject: string, axes: Axes | undefined, x: Described): number[] {
  if (axes === undefined) return range(0, x.shape.length);
  if (!Array.isArray(axes)) return [axisOf(subject, axes as number, x)];
  const normal = axes.map((axis: number) => axisOf(subject, axis, x));
  if (new Set(normal).size < normal.length) {
    throw new ShapeError(subject, `the axes ${formatShape(axes)} name one axis twice`, [x]);
  }
  return normal;
}

/** NumPy's broadcast of two shapes, or undefined where they don't fit. */
export function broadcastShapes(a: Shape, b: Shape): Shape | undefined {
  if (a.length < b.length) return broadcastShapes(b, a);
  const result = [...a];
  const offset = a.length - b.length;
  for (let axis = 0; axis < b.length; axis++) {
    const size = result[offset + axis];
    if (size === b[axis] || b[axis] === 1) continue;
    if (size === 1 || size === -1) result[offset + axis] = b[axis];
    else if (b[axis] !== -1) return undefined;
  }
  return result;
}
