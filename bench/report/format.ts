/** Figures as people read them: three significant digits and a unit. */
import type { Target } from '../child/target.js';

const digits = (value: number): string => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export const FORMATS: Record<Target['unit'], (value: number) => string> = {
  ratio: (value) => `${digits(value)}x`,
  bytes: (value) => `${digits(value / 1e6)} MB`,
  seconds(value) {
    if (value < 1e-3) return `${digits(value * 1e6)} µs`;
    return value < 1 ? `${digits(value * 1e3)} ms` : `${digits(value)} s`;
  },
};

/** A Markdown table, padded to read well in a terminal too. The first column is text and the rest are figures. */
export function table([head, ...body]: readonly (readonly string[])[]): string {
  const widths = head.map((_, i) => Math.max(3, ...[head, ...body].map((row) => row[i].length)));
  const rule = widths.map((width, i) => (i === 0 ? '-'.repeat(width) : `${'-'.repeat(width - 1)}:`));
  const padded = (text: string, i: number): string => (i === 0 ? text.padEnd(widths[i]) : text.padStart(widths[i]));
  return [head, rule, ...body].map((row) => `| ${row.map(padded).join(' | ')} |`).join('\n');
}
