import { ArgumentError, FileError } from '../base/errors.js';
import { checkChoice, checkInteger, checkOptions, show } from '../base/options.js';
import { scope } from '../core/claim.js';
import type { AnyTensor, Tensor } from '../core/tensor.js';
import { COLUMN_TYPES, inferType, isNumber, isNumeric, toTensor, type Column, type ColumnType } from './csv-columns.js';
import { evidentMark } from './csv-numbers.js';
import { findTable, nameKey, type Table } from './csv-table.js';
import { readTextSource } from './text.js';

/** The options of {@link readCsv}. All but `columns` are needed only where a file leaves a doubt, and the error says so. */
export interface CsvOptions<Columns> {
  /** The columns to read, and their dtypes. By default all are read, as float32 (float64 for long integers), bool or string. */
  columns?: Columns;
  /** The separator. By default it is whichever of comma, semicolon, tab and bar fits the rows. */
  delimiter?: string;
  /** The decimal mark. By default it is the one that the numbers show. */
  decimal?: '.' | ',';
  /** The header's row, counted from 1; or the names of the columns of a file that has no header. */
  header?: number | readonly string[];
  /** The encoding of a file with no byte-order mark, such as `'windows-1252'`. The default is UTF-8. */
  encoding?: string;
}

function checkCsvOptions(options: CsvOptions<Record<string, ColumnType>>): void {
  checkOptions('readCsv', options, ['columns', 'delimiter', 'decimal', 'header', 'encoding']);
  const { columns = {}, delimiter = ',', decimal = '.', header = 1 } = options;
  if (typeof columns !== 'object' || columns === null || Array.isArray(columns)) {
    throw new ArgumentError(
      'readCsv',
      `columns maps names to dtypes, as in { age: 'float32' }, unlike ${show(columns)}`,
    );
  }
  for (const name in columns) checkChoice('readCsv', `the dtype of "${name}"`, columns[name], COLUMN_TYPES);
  if (typeof delimiter !== 'string' || !/^[^"\r\n]+$/.test(delimiter)) {
    throw new ArgumentError('readCsv', `${show(delimiter)} cannot be a delimiter`);
  }
  checkChoice('readCsv', 'decimal', decimal, ['.', ',']);
  if (!Array.isArray(header) || header.some((name) => typeof name !== 'string')) {
    checkInteger('readCsv', 'header, unless it is a list of names,', header, 1);
  }
}

function pickColumns(table: Table, wanted: Record<string, ColumnType> | undefined): Column[] {
  const { file, names, rows } = table;
  const cellsAt = (index: number): string[] => rows.map(({ cells }) => cells[index] ?? '');
  const placesBy = (key: (name: string) => string): Map<string, number[]> => {
    const places = new Map<string, number[]>();
    names.forEach((name, index) => places.get(key(name))?.push(index) ?? places.set(key(name), [index]));
    return places;
  };
  const [exact, loose] = [placesBy(String), placesBy(nameKey)];
  const cellsOf = (name: string): string[] => {
    const places = exact.get(name) ?? loose.get(nameKey(name));
    if (!places)
      throw new FileError(file, `it has no column "${name}"; its header has ${names.slice(0, 50).join(', ')}`);
    if (places.length > 1) throw new FileError(file, `it has ${places.length} columns named "${name}"`);
    return cellsAt(places[0]);
  };
  if (wanted) return Object.entries(wanted).map(([name, type]) => ({ name, type, cells: cellsOf(name) }));
  return names.flatMap((name, index) => {
    const cells = name ? cellsOf(name) : cellsAt(index);
    const label = name || `column${index + 1}`;
    return name || cells.some(Boolean) ? [{ name: label, type: inferType(table, label, cells), cells }] : [];
  });
}

/**
 * Reads a CSV file of up to 128 MiB into a vector for each column. It takes what spreadsheets save: any usual separator or
 * decimal mark, titles above the header, empty rows, and names in another letter case. A missing number is NaN.
 */
export async function readCsv<const Columns extends Record<string, ColumnType> = Record<string, AnyTensor['dtype']>>(
  source: string | URL | Uint8Array,
  options: CsvOptions<Columns> = {},
): Promise<{ -readonly [Name in keyof Columns]: Tensor<Columns[Name]> }> {
  checkCsvOptions(options);
  const { name: file, text } = await readTextSource('readCsv', source, options.encoding);
  const { default: parser } = await import('papaparse');
  const table = findTable(parser, file, text, { ...options, wanted: Object.keys(options.columns ?? {}) });
  const number = table.header?.cells.find(isNumber);
  if (number !== undefined && options.header === undefined && !options.columns) {
    const advice = 'give the option header: the row that has the names, or a list of names if none does';
    throw new FileError(file, `row ${table.header?.number} has the number ${number}, unlike a header; ${advice}`);
  }
  const columns = pickColumns(table, options.columns);
  const marks = new Set(columns.filter(isNumeric).flatMap(({ cells }) => evidentMark(cells) ?? []));
  const usualMark = marks.size === 1 ? [...marks][0] : undefined;
  return scope(() =>
    Object.fromEntries(columns.map((column) => [column.name, toTensor(table, column, options.decimal, usualMark)])),
  ) as never;
}
