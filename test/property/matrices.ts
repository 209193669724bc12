/** Matrices for case records. */
import { mapData, type Data, type Draw } from './record.js';

/** A few leading axes, now and then empty. */
export const batchOf = (d: Draw) => d.pick([], [], [2], [1], [2, 1], [1, 2], [0]);

/** Small elements, but for the real parts that `large` gives by row and column. */
export function withLarge(d: Draw, shape: number[], large: (row: number, column: number) => number): Data {
  const [rows, columns] = shape.slice(-2);
  const parts = d.isComplex ? 2 : 1;
  return mapData(d.real(shape), (x, index) => {
    const element = Math.floor(index / parts);
    return x / 8 + (index % parts === 0 ? large(Math.floor(element / columns) % rows, element % columns) : 0);
  });
}

/** Well conditioned, with eigenvalues and singular values that are positive and far apart. */
export function dominant(d: Draw, shape: number[]): Data {
  return withLarge(d, shape, (row, column) => (row === column ? 1.5 + 1.5 * row : 0));
}

export function squareShape(d: Draw, largest = 3): number[] {
  const size = d.size(largest);
  return [...batchOf(d), size, size];
}

export const matrixShape = (d: Draw) => [...batchOf(d), d.size(4), d.size(4)];
