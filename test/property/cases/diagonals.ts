import { batchOf, matrixShape } from '../matrices.js';
import { cases, constant, type Draw } from '../record.js';

/** Any range of diagonals of a matrix, and the shape that holds them. */
function band(d: Draw, op: string) {
  const [batch, rows, columns] = [batchOf(d), d.int(1, 4), d.int(1, 4)];
  const lowest = d.int(1 - rows, columns - 1);
  const highest = d.int(lowest, columns - 1);
  const longest = Math.min(rows + Math.min(highest, 0), columns - Math.max(lowest, 0));
  return {
    rows,
    columns,
    matrix: [...batch, rows, columns],
    diagonals: [...batch, ...(lowest === highest ? [] : [highest - lowest + 1]), longest],
    settings: {
      k: lowest === highest ? d.pick(lowest, [lowest], [lowest, lowest]) : [lowest, highest],
      ...(op.endsWith('V3') && { align: d.pick('RIGHT_LEFT', 'LEFT_RIGHT', 'LEFT_LEFT', 'RIGHT_RIGHT') }),
    },
  };
}

export default [
  cases('MatrixBandPart', (d) => {
    const shape = matrixShape(d);
    const dtype = d.pick('int32', 'int64');
    const [num_lower, num_upper] = shape.slice(-2).map((size) => constant(d.int(-1, size), dtype));
    return { input: d.real(shape), num_lower, num_upper };
  }),
  cases('MatrixDiag', (d) => ({ diagonal: d.real([...batchOf(d), d.size(4)]) })),
  cases('MatrixDiagPart', (d) => ({ input: d.real(matrixShape(d)) })),
  cases('MatrixSetDiag', (d) => {
    const shape = matrixShape(d);
    return { input: d.real(shape), diagonal: d.real([...shape.slice(0, -2), Math.min(...shape.slice(-2))]) };
  }),
  cases('MatrixDiagV2 MatrixDiagV3', (d, op) => {
    const { rows, columns, diagonals, settings } = band(d, op);
    const [num_rows, num_cols] = rows === columns && d.bool() ? [-1, -1] : [rows, columns];
    return { diagonal: d.real(diagonals), num_rows, num_cols, padding_value: d.real([]), ...settings };
  }),
  cases('MatrixDiagPartV2 MatrixDiagPartV3', (d, op) => {
    const { matrix, settings } = band(d, op);
    return { input: d.real(matrix), padding_value: d.real([]), ...settings };
  }),
  cases('MatrixSetDiagV2 MatrixSetDiagV3', (d, op) => {
    const { matrix, diagonals, settings } = band(d, op);
    return { input: d.real(matrix), diagonal: d.real(diagonals), ...settings };
  }),
];
