/** Draws a tape's entries as DOT or Mermaid. */
import { LAYOUTS } from '../base/dtypes.js';
import { describe } from '../base/errors.js';
import { sizeOf } from '../base/shapes.js';
import { formatPath, locate } from '../base/tree.js';
import { isTensor } from '../core/tensor.js';
import { gradientSpec, type Value } from '../core/value.js';
import type { Entry } from './backward.js';

interface Picture {
  readonly nodes: { id: string; lines: string[]; style: 'source' | 'constant' | 'op' | 'cut' }[];
  readonly edges: { from: string; to: string; flows: boolean }[];
}

function savedBytes({ backward }: Entry): number {
  return [...new Set(backward?.saved)].reduce(
    (bytes, { dtype, shape }) => bytes + sizeOf(shape) * LAYOUTS[dtype].bytes,
    0,
  );
}

function picture(entries: readonly Entry[], tree: object): Picture {
  const named = locate(tree, isTensor).filter(({ leaf }) => !leaf.isDisposed);
  const names = new Map(named.map(({ leaf, path }) => [leaf.value, formatPath(path)]));
  const sources = new Set(entries.flatMap(({ inputs, tracked }) => inputs.filter((_, index) => tracked?.[index])));
  const { nodes, edges }: Picture = { nodes: [], edges: [] };
  const makers = new Map<Value, string>();
  const add = (lines: string[], style: Picture['nodes'][number]['style']): string => {
    const id = `n${nodes.length}`;
    nodes.push({ id, lines, style });
    return id;
  };
  const outside = (value: Value): string => {
    const style = sources.has(value) ? 'source' : 'constant';
    const id = add([names.get(value) ?? (value.variable ? 'variable' : style), describe(gradientSpec(value))], style);
    makers.set(value, id);
    return id;
  };
  for (const entry of entries) {
    const from = entry.inputs.map((input) => makers.get(input) ?? outside(input));
    const results = entry.outputs
      .slice(0, 4)
      .map((output) => [names.get(output), describe(gradientSpec(output))].filter(Boolean).join(': '));
    const bytes = savedBytes(entry);
    const to = add(
      [entry.op.name, ...results, ...(bytes > 0 ? [`saves ${bytes} bytes`] : [])],
      entry.tracked ? 'op' : 'cut',
    );
    from.forEach((id, index) => edges.push({ from: id, to, flows: entry.tracked?.[index] ?? false }));
    for (const output of entry.outputs) if (!makers.has(output)) makers.set(output, to);
  }
  return { nodes, edges };
}

/** Both languages read numbered character entities in labels, so nothing in a name can act as markup. */
function escape(text: string, prefix: string): string {
  return text
    .replace(/\p{Cc}/gu, ' ')
    .replace(/[^\p{L}\p{N} ,.:/[\]-]/gu, (character) => `${prefix}#${character.codePointAt(0)};`);
}

const DOT_STYLES = {
  source: 'shape=ellipse, style=filled, fillcolor="#cfe8ff"',
  constant: 'shape=ellipse, color=gray, fontcolor="#555555"',
  op: 'shape=box',
  cut: 'shape=box, style=dashed, color=gray',
};

export function drawDot(entries: readonly Entry[], names: object): string {
  const { nodes, edges } = picture(entries, names);
  // Graphviz decodes entities before it looks for backslash escapes.
  const label = (lines: string[]): string =>
    lines.map((line) => escape(line.replaceAll('\\', '\\\\'), '&')).join('\\n');
  return [
    'digraph tape {',
    '  node [fontname="Helvetica", fontsize=11];',
    ...nodes.map(({ id, lines, style }) => `  ${id} [label="${label(lines)}", ${DOT_STYLES[style]}];`),
    ...edges.map(({ from, to, flows }) => `  ${from} -> ${to}${flows ? '' : ' [style=dashed, color=gray]'};`),
    '}\n',
  ].join('\n');
}

export function drawMermaid(entries: readonly Entry[], names: object): string {
  const { nodes, edges } = picture(entries, names);
  const box = ({ id, lines, style }: Picture['nodes'][number]): string => {
    const label = `"${lines.map((line) => escape(line, '')).join('<br>')}"`;
    return style === 'op' || style === 'cut' ? `${id}[${label}]` : `${id}([${label}])`;
  };
  return [
    'flowchart TD',
    ...nodes.map((node) => `  ${box(node)}`),
    ...edges.map(({ from, to, flows }) => `  ${from} ${flows ? '-->' : '-.->'} ${to}`),
    '',
  ].join('\n');
}
