import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './child.js';

export interface CodeBlock {
  /** The page's path from the repository's root. */
  page: string;
  line: number;
  language: 'ts' | 'js';
  /** The name in a fence such as ```ts file=worker.ts, which marks a block that cannot run alone. */
  file?: string;
  code: string;
}

const FENCE = /^( *)```(ts|js|typescript|javascript)(?: +(.*))?\n([^]*?)^\1```$/gm;

/** The TypeScript and JavaScript blocks of one page. */
export function codeBlocks(page: string): CodeBlock[] {
  const text = readFileSync(join(root, page), 'utf8');
  return [...text.matchAll(FENCE)].map(({ 2: language, 3: info = '', 4: code, index }) => ({
    page,
    line: text.slice(0, index).split('\n').length,
    language: language.startsWith('t') ? 'ts' : 'js',
    file: /\bfile=(\S+)/.exec(info)?.[1],
    code,
  }));
}

/** The blocks of the README and of every page in docs/. */
export function allCodeBlocks(): CodeBlock[] {
  const guides = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
  return ['README.md', ...guides.map((name) => `docs/${name}`)].flatMap(codeBlocks);
}

/** The code of the block marked `file=NAME` on a page. */
export function namedBlock(page: string, file: string): string {
  const block = codeBlocks(page).find((candidate) => candidate.file === file);
  if (!block) throw new Error(`${page} has no block marked file=${file}`);
  return block.code;
}
