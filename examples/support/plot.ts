/** Just enough plotting for the examples: lines, bands and dots on one pair of axes, as an SVG file. */
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Float, Tensor } from 'tapeflow';

/** One entry of the legend. A band lies between `y` and `upper`. */
export interface Series {
  label: string;
  kind: 'line' | 'dashes' | 'dots' | 'band';
  x: Tensor<Float>;
  y: Tensor<Float>;
  upper?: Tensor<Float>;
}

const COLORS = ['#0072b2', '#d55e00', '#009e73', '#222222'];
const [LEFT, TOP, HEIGHT] = [50, 60, 340];

const numbers = (x?: Tensor<Float>): number[] => (x ? [...x.data()] : []);

/** Maps values to pixels, and picks round numbers among them. */
function axis(values: number[], from: number, to: number) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const [low, span] = [least - (most - least) / 25, (most - least) * 1.08 || 1];
  const unit = 10 ** Math.floor(Math.log10(span / 8));
  const gap = unit * ([1, 2, 5].find((factor) => span / (factor * unit) <= 8) ?? 10);
  const ticks = Array.from({ length: 9 }, (_, index) => Number(((Math.ceil(low / gap) + index) * gap).toPrecision(6)));
  const at = (value: number) => (from + ((value - low) / span) * (to - from)).toFixed(1);
  return { at, ticks: ticks.filter((tick) => tick <= low + span) };
}

function mark(kind: Series['kind'], points: string[], color: string): string {
  const pen = `fill="none" stroke="${color}" stroke-linecap="round"`;
  if (kind === 'band') return `<path d="M${points.join(' ')}z" fill="${color}" opacity="0.2"/>`;
  if (kind === 'dots') return `<path d="M${points.join('h0M')}h0" ${pen} stroke-width="4" opacity="0.7"/>`;
  return `<path d="M${points.join(' ')}" ${pen} stroke-width="2" stroke-dasharray="${kind === 'dashes' ? '6 7' : 'none'}"/>`;
}

/** Writes the picture and says where it is. The title and labels are SVG text. */
export async function plot(file: string, title: string, series: Series[], width = 600): Promise<void> {
  const [xs, ys] = [
    series.flatMap(({ x }) => numbers(x)),
    series.flatMap(({ y, upper }) => [y, upper].flatMap(numbers)),
  ];
  const [across, up] = [axis(xs, LEFT, LEFT + width), axis(ys, TOP + HEIGHT, TOP)];
  const parts = [
    `<rect width="100%" height="100%" fill="white"/><text x="${LEFT}" y="22" font-size="15">${title}</text>`,
    ...across.ticks.map((tick) => `<path d="M${across.at(tick)} ${TOP}v${HEIGHT}" stroke="#e4e4e4"/>`),
    ...up.ticks.map((tick) => `<path d="M${LEFT} ${up.at(tick)}h${width}" stroke="#e4e4e4"/>`),
    ...across.ticks.map(
      (tick) => `<text x="${across.at(tick)}" y="${TOP + HEIGHT + 16}" text-anchor="middle">${tick}</text>`,
    ),
    ...up.ticks.map((tick) => `<text x="${LEFT - 6}" y="${up.at(tick)}" dy="4" text-anchor="end">${tick}</text>`),
  ];
  let left = LEFT;
  series.forEach(({ label, kind, x, y, upper }, index) => {
    const [color, columns] = [COLORS[index], numbers(x)];
    const points = (heights?: Tensor<Float>) =>
      numbers(heights).map((value, i) => `${across.at(columns[i])},${up.at(value)}`);
    const sample = [0, 10, 20].map((offset) => `${left + offset},43`);
    parts.push(
      mark(kind, [...points(y), ...points(upper).reverse()], color),
      mark(kind, kind === 'band' ? [`${left},37h20v12h-20`] : sample, color),
      `<text x="${left + 28}" y="47">${label}</text>`,
    );
    left += 50 + 7 * label.length;
  });
  const size = `width="${LEFT + width + 20}" height="${TOP + HEIGHT + 28}"`;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(
    file,
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12">\n${parts.join('\n')}\n</svg>\n`,
  );
  console.log(`picture: ${file}`);
}
