import { range, sizeOf } from '../../src/base/shapes.js';
import { data, type Data, type Draw } from './record.js';

/** Indices of shape [...outer, sizes.length], each of which holds coordinates within `sizes`. They may repeat. */
export function coordinates(d: Draw, outer: number[], sizes: number[], dtype = d.pick('int32', 'int64')): Data {
  const columns = sizes.map((size) => d.indices(outer, size, dtype).data);
  const rows = range(0, sizeOf(outer)).flatMap((row) => columns.map((column) => column[row]));
  return data(rows, [...outer, sizes.length], dtype);
}
