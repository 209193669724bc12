/** What all kinds of metric share: a name, labels, and a cell for each set of label values. */
import type { Cell, Family } from '../../backend/monitoring.js';
import { ArgumentError } from '../../base/errors.js';
import { checkOptions, show } from '../../base/options.js';

/** The options of every kind of metric. */
export interface MetricOptions {
  /** Says what it measures. */
  help?: string;
  /** The names of its labels. Each use must then give a value for each. */
  labels?: readonly string[];
}

/** A value for each label of a metric. */
export type Labels = Readonly<Record<string, string | number>>;

/** The engine never frees a cell. */
const MAX_CELLS = 10_000;
const NAME = /^[a-zA-Z_:][\w:]*$/;
const LABEL = /^(?!__|le$)[a-zA-Z_]\w*$/;

export function checkDefinition(name: string, { help = '', labels = [] }: MetricOptions): void {
  const refuse = (problem: string): never => {
    throw new ArgumentError('metrics', problem);
  };
  if (typeof name !== 'string' || !NAME.test(name)) refuse(`a name has letters, digits, _ and :, unlike ${show(name)}`);
  if (typeof help !== 'string') refuse(`help must be text, not ${show(help)}`);
  const isValid = (label: unknown, index: number): boolean =>
    typeof label === 'string' && LABEL.test(label) && labels.indexOf(label) === index;
  if (!Array.isArray(labels) || !labels.every(isValid)) {
    refuse(`labels must be distinct names of letters, digits and _, other than "le"; got ${show(labels)}`);
  }
}

export class Series<Reading> {
  private readonly cells = new Map<string, Cell<Reading>>();

  constructor(
    private readonly name: string,
    private readonly labels: readonly string[],
    private readonly family: Family<Reading>,
  ) {
    if (labels.length === 0) this.cell();
  }

  cell(given: Labels = {}): Cell<Reading> {
    checkOptions(this.name, given, this.labels);
    const missing = this.labels.find((label) => !['string', 'number'].includes(typeof given[label]));
    if (missing) throw new ArgumentError(this.name, `the label ${missing} needs text or a number as its value`);
    const key = JSON.stringify(this.labels.map((label) => String(given[label])));
    let cell = this.cells.get(key);
    if (cell) return cell;
    if (this.cells.size >= MAX_CELLS) {
      throw new ArgumentError(this.name, `it has reached the limit of ${MAX_CELLS} sets of label values`);
    }
    this.cells.set(key, (cell = this.family(key)));
    return cell;
  }

  /** Each set of label values used so far, with what its cell holds. */
  readAll(): [Labels, Reading][] {
    return [...this.cells].map(([key, cell]) => {
      const values = JSON.parse(key) as string[];
      return [Object.fromEntries(this.labels.map((label, index) => [label, values[index]])), cell.read()];
    });
  }
}
