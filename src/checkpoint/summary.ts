/** The report of `tapeflow inspect`. */
import { LAYOUTS } from '../base/dtypes.js';
import { describe } from '../base/errors.js';
import { formatShape, sizeOf } from '../base/shapes.js';
import { withOpened, type Opened } from './open.js';
import { MODEL_FILE } from './saved-model/messages.js';
import { describeModel, type Ports } from './saved-model/signatures.js';
import { Place } from './storage/place.js';

const grouped = (count: number): string => count.toLocaleString('en-US');

/** A name comes from the file, and must not be able to steer the terminal. */
function printable(name: string): string {
  return name.replace(/[\p{Cc}\p{Cf}]/gu, (letter) => `\\u{${letter.codePointAt(0)?.toString(16)}}`);
}

async function tensorLines({ path, tensors }: Opened): Promise<string[]> {
  const total = { elements: 0, bytes: 0 };
  const rows = [...tensors].map(([name, { dtype, shape }]) => {
    // How long a string is cannot be told without reading it.
    const bytes = ['string', 'opaque'].includes(LAYOUTS[dtype].kind) ? undefined : sizeOf(shape) * LAYOUTS[dtype].bytes;
    total.elements += sizeOf(shape);
    total.bytes += bytes ?? 0;
    return [
      printable(name),
      dtype,
      formatShape(shape),
      grouped(sizeOf(shape)),
      bytes === undefined ? '?' : grouped(bytes),
    ];
  });
  const table = [
    ['name', 'dtype', 'shape', 'elements', 'bytes'],
    ...rows,
    [`${grouped(rows.length)} in all`, '', '', grouped(total.elements), grouped(total.bytes)],
  ];
  const widths = table[0].map((_, column) => table.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  const pad = (cell: string, column: number): string => cell[column < 3 ? 'padEnd' : 'padStart'](widths[column]);
  return [printable(path), ...table.map((row) => row.map(pad).join('  '))];
}

function portList(ports: Ports): string {
  const described = [...ports].map(([name, { dtype = 'unsupported', shape }]) => {
    return `${printable(name)}: ${shape ? describe({ dtype, shape }) : dtype}`;
  });
  return `{ ${described.join(', ')} }`;
}

/** Lines that describe a file, a checkpoint or a SavedModel. No tensor's elements are read. */
export async function summarize(path: string): Promise<string[]> {
  const given = Place.of('inspect', path);
  const place = given.name === MODEL_FILE ? given.parent : given;
  if (!(await place.child(MODEL_FILE).isFile())) return withOpened(given, tensorLines);
  const { signatures, weights } = await describeModel(place);
  const lines = [...signatures].map(
    ([name, { inputs, outputs }]) => `signature ${printable(name)}: ${portList(inputs)} -> ${portList(outputs)}`,
  );
  return weights ? [...lines, ...(await withOpened(weights, tensorLines))] : lines;
}
