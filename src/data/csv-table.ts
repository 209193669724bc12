/** Finds the table in CSV text: its separator, its header beneath any titles, and its rows. */
import type Papa from 'papaparse';
import { FileError } from '../base/errors.js';

/** A row that is not empty. */
export interface Row {
  /** Counted from 1, as a spreadsheet does. */
  readonly number: number;
  readonly cells: readonly string[];
}

export interface Table {
  readonly file: string;
  readonly delimiter: string;
  /** A column with no name has the empty string. */
  readonly names: readonly string[];
  readonly header: Row | undefined;
  readonly rows: readonly Row[];
}

export interface Layout {
  readonly delimiter?: string;
  readonly header?: number | readonly string[];
  /** The names that the header must have, if known. */
  readonly wanted: readonly string[];
}

// In order of preference, since the comma also turns up in numbers and names.
const DELIMITERS = ['\t', ';', '|', ','];
const PREVIEW = { rows: 100, characters: 2 ** 20 };
const TOTAL = /^(grand |sub-?)?(totals?|sum):?$/i;

/** Names match whatever their letter case and the spaces, hyphens or underscores in them. */
export const nameKey = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]+/g, '');

const filledCount = ({ cells }: Row): number => cells.reduce((count, cell) => count + (cell ? 1 : 0), 0);

/** Dashes alone in several cells are a rule under the header, or a row of units that has none. */
function isBlank({ cells }: Row): boolean {
  const filled = cells.filter(Boolean);
  return filled.length !== 1 && filled.every((cell) => /^[-–—]+$/.test(cell));
}

function toRows(parsed: string[][], firstNumber: number): Row[] {
  return parsed
    .map((cells, index) => ({ number: firstNumber + index, cells: cells.map((cell) => cell.trim()) }))
    .filter((row) => !isBlank(row));
}

/** The count above 1 that most rows have, and how many have it. Of two as common, the larger. */
function commonest(counts: readonly number[]): { count: number; rows: number } {
  const tally = new Map([[1, 0]]);
  for (const count of counts) if (count > 1) tally.set(count, (tally.get(count) ?? 0) + 1);
  const [[count, rows]] = [...tally].sort((a, b) => b[1] - a[1] || b[0] - a[0]);
  return { count, rows };
}

/** The separator that splits the most rows alike. The parser's own guess is misled by titles and decimal commas. */
function likeliestDelimiter(parser: typeof Papa, text: string): string {
  const scores = DELIMITERS.map((delimiter) => {
    const { data } = parser.parse<string[]>(text.slice(0, PREVIEW.characters), { delimiter, preview: PREVIEW.rows });
    return commonest(data.map((cells) => cells.length)).rows;
  });
  return Math.max(...scores) === 0 ? ',' : DELIMITERS[scores.indexOf(Math.max(...scores))];
}

function findHeader(rows: readonly Row[], wanted: readonly string[]): Row | undefined {
  const top = rows.slice(0, PREVIEW.rows);
  const hasNames = ({ cells }: Row): boolean => {
    const keys = new Set(cells.map(nameKey));
    return wanted.length > 0 && wanted.every((name) => keys.has(nameKey(name)));
  };
  // A title fills fewer cells than the rows do. A header does not, but for an unnamed index in front.
  const usual = commonest(top.map(filledCount)).count;
  const isFull = (row: Row): boolean => filledCount(row) + (row.cells[0] ? 0 : 1) >= usual;
  return top.find((row) => hasNames(row) && isFull(row)) ?? top.find(hasNames) ?? top.find(isFull);
}

function checkRows({ file, names, rows, delimiter }: Table): void {
  const width = names.findLastIndex(Boolean) + 1;
  const uneven = rows.find(({ cells }) => cells.length < width || cells.slice(names.length).some(Boolean));
  if (uneven) {
    const found = `${uneven.cells.length} separated by ${JSON.stringify(delimiter)}`;
    throw new FileError(file, `row ${uneven.number} should have ${width} cells like the header, but has ${found}`);
  }
  const last = rows.at(-1);
  const label = last?.cells.find(Boolean) ?? '';
  if (last && TOTAL.test(label) && !rows.some((row) => row !== last && row.cells.includes(label))) {
    throw new FileError(file, `row ${last.number} is labelled "${label}", so it seems to be no example; remove it`);
  }
}

/** @internal Left out of the declarations, since users do not have the parser's types. */
export function findTable(parser: typeof Papa, file: string, text: string, layout: Layout): Table {
  // Excel reads and writes a first line that names the separator.
  const hint = /^"?sep=(.)"?\n/i.exec(text);
  const body = hint ? text.slice(hint[0].length) : text;
  const delimiter = layout.delimiter ?? hint?.[1] ?? likeliestDelimiter(parser, body);
  const { data, errors } = parser.parse<string[]>(body, { delimiter, newline: '\n' });
  const firstNumber = hint ? 2 : 1;
  if (errors.length > 0) throw new FileError(file, `row ${firstNumber + (errors[0].row ?? 0)}: ${errors[0].message}`);
  const all = toRows(data, firstNumber);
  const given = layout.header;
  let table: Table;
  if (typeof given === 'object') table = { file, delimiter, names: given, header: undefined, rows: all };
  else {
    const header = given === undefined ? findHeader(all, layout.wanted) : all.find(({ number }) => number === given);
    if (!header) throw new FileError(file, given === undefined ? 'it is empty' : `row ${given} is empty, so no header`);
    const isHeader = ({ cells }: Row): boolean => header.cells.every((name, index) => name === cells[index]);
    // Files that were joined repeat their header.
    const rows = all.filter((row) => row.number > header.number && !isHeader(row));
    table = { file, delimiter, names: header.cells, header, rows };
  }
  checkRows(table);
  return table;
}
