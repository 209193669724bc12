/** Prints a tensor's values in aligned rows, with the middle of long axes left out. */
import { isFloat, type ComplexNumber, type DType, type FlatData } from './dtypes.js';
import { elementAt } from './host-data.js';
import { range, sizeOf, type Shape } from './shapes.js';

const EDGE = 3;
const PRINTED_WHOLE = 100;
const LONGEST_STRING = 60;

function formatNumber(value: number): string {
  return String(Number(value.toPrecision(6)));
}

function formatElement(element: unknown, dtype: DType): string {
  if (typeof element === 'string') {
    return JSON.stringify(element.length > LONGEST_STRING ? `${element.slice(0, LONGEST_STRING)}...` : element);
  }
  if (typeof element !== 'object') return isFloat(dtype) ? formatNumber(element as number) : String(element);
  const { re, im } = element as ComplexNumber;
  return `${formatNumber(re)}${im < 0 ? '-' : '+'}${formatNumber(Math.abs(im))}i`;
}

type Cells = string | undefined | Cells[];

export function formatValues(data: FlatData<DType>, dtype: DType, shape: Shape): string {
  if (sizeOf(shape) === 0) return '[]';
  const shorten = sizeOf(shape) > PRINTED_WHOLE;
  let width = 0;
  const gather = (axis: number, offset: number): Cells => {
    if (axis === shape.length) {
      const text = formatElement(elementAt(data, dtype, offset), dtype);
      width = Math.max(width, text.length);
      return text;
    }
    const size = shape[axis];
    const edge = shape.length - axis > 2 ? 1 : EDGE;
    const shown = shorten && size > 2 * edge ? [...range(0, edge), -1, ...range(size - edge, size)] : range(0, size);
    return shown.map((index) => (index < 0 ? undefined : gather(axis + 1, offset * size + index)));
  };
  const lay = (cells: Cells, axis: number): string => {
    if (cells === undefined) return '...';
    if (typeof cells === 'string') return shape.length > 1 ? cells.padStart(width) : cells;
    const separator = axis === shape.length - 1 ? ', ' : `,\n${' '.repeat(axis + 1)}`;
    return `[${cells.map((cell) => lay(cell, axis + 1)).join(separator)}]`;
  };
  return lay(gather(0, 0), 0);
}
