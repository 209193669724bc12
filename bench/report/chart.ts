/** The time a step as an SVG picture: a panel of bars for each workload, fastest first. */
import { CONTESTANTS, type Contestant } from '../contestants.js';
import type { Cell } from '../harness/results.js';
import { FORMATS } from './format.js';

const COLOURS: Record<Contestant['team'], string> = { tapeflow: '#d9590f', floor: '#c9ced6', peer: '#4c78a8' };
const [MARGIN, HEADER, PANEL, LABEL, BAR, ROW] = [16, 52, 450, 180, 190, 17];
/** A bar ends at this many times the fastest, or one slow peer would flatten the others. */
const WIDEST_RATIO = 8;

const text = (x: number, y: number, words: string, style = ''): string =>
  `<text x="${x}" y="${y}"${style}>${words}</text>`;

function panel(cells: readonly Cell[]): string[] {
  const sorted = cells.toSorted((a, b) => a.seconds - b.seconds);
  const full = Math.min(sorted.at(-1)!.seconds, WIDEST_RATIO * sorted[0].seconds);
  const bars = sorted.flatMap(({ contestant, seconds }, i) => {
    const { label, team } = CONTESTANTS.find(({ name }) => name === contestant)!;
    const [y, width] = [(i + 1.2) * ROW, Math.round(BAR * Math.min(1, seconds / full))];
    const weight = team === 'tapeflow' ? ' font-weight="bold"' : '';
    const cut = `<path d="M${LABEL + BAR - 16} ${y + 3}l6 -14" stroke="#fff" stroke-width="4"/>`;
    return [
      text(LABEL - 6, y, label, ` text-anchor="end"${weight}`),
      `<rect x="${LABEL}" y="${y - 10}" width="${width}" height="12" fill="${COLOURS[team]}"/>`,
      ...(seconds > full ? [cut] : []),
      text(LABEL + width + 5, y, FORMATS.seconds(seconds), weight),
    ];
  });
  return [text(LABEL, 0, cells[0].workload, ' font-size="14" font-weight="bold"'), ...bars];
}

export function chart(cells: readonly Cell[]): string {
  const workloads = [...new Set(cells.map(({ workload }) => workload))];
  const groups = workloads.map((name) => cells.filter(({ workload }) => workload === name));
  const panels: string[] = [];
  let top = HEADER + MARGIN;
  for (let i = 0; i < groups.length; i += 2) {
    const pair = groups.slice(i, i + 2);
    pair.forEach((group, column) =>
      panels.push(`<g transform="translate(${MARGIN + column * PANEL} ${top})">`, ...panel(group), '</g>'),
    );
    top += (Math.max(...pair.map((group) => group.length)) + 2.5) * ROW;
  }
  const [width, height] = [2 * (MARGIN + PANEL), Math.round(top - MARGIN)];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="Helvetica, Arial, sans-serif" font-size="11" fill="#222">`,
    '<title>Time a step, by workload and library</title>',
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(MARGIN, 24, 'Time a step: shorter is faster', ' font-size="16" font-weight="bold"'),
    text(
      MARGIN,
      41,
      `Each panel has its own scale. A broken bar is over ${WIDEST_RATIO} times the shortest.`,
      ' fill="#555"',
    ),
    ...panels,
    '</svg>\n',
  ].join('\n');
}
