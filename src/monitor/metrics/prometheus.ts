import { registry, type Distribution } from './kinds.js';
import { publishLibraryFigures } from './library.js';
import type { Labels } from './series.js';

const escapeHelp = (text: string): string => text.replaceAll('\\', '\\\\').replaceAll('\n', '\\n');
const numeral = (value: number): string =>
  String(value)
    .replace(/^Infinity/, '+Inf')
    .replace('Infinity', 'Inf');

function line(name: string, labels: Labels, value: number): string {
  const pairs = Object.entries(labels).map(
    ([label, text]) => `${label}="${escapeHelp(String(text)).replaceAll('"', '\\"')}"`,
  );
  return `${name}${pairs.length > 0 ? `{${pairs.join()}}` : ''} ${numeral(value)}\n`;
}

function lines(name: string, labels: Labels, reading: number | Distribution): string[] {
  if (typeof reading === 'number') return [line(name, labels, reading)];
  return [
    ...reading.buckets.map(({ limit, count }) => line(`${name}_bucket`, { ...labels, le: numeral(limit) }, count)),
    line(`${name}_sum`, labels, reading.sum),
    line(`${name}_count`, labels, reading.count),
  ];
}

/** All metrics of this thread, the library's own included, in Prometheus's text format. */
export function prometheus(): string {
  publishLibraryFigures();
  return [...registry]
    .flatMap(([name, metric]) => [
      metric.help && `# HELP ${name} ${escapeHelp(metric.help)}\n`,
      `# TYPE ${name} ${metric.type}\n`,
      ...metric.readAll().flatMap(([labels, reading]) => lines(name, labels, reading)),
    ])
    .join('');
}
