/** Text to learn from. */
import { readdir } from 'node:fs/promises';
import { data } from 'tapeflow';
import { refuse } from './command.js';

const MAX_LENGTH = 10_000_000;

/** A user's file. A letter with an accent is one character, however the file spells it. */
export async function userText(file: string, encoding?: string): Promise<string> {
  const text = await data.readText(file, { encoding }).catch(refuse);
  if (text.length > MAX_LENGTH) refuse(new Error(`${file} has over 10 million characters; give a part of it`));
  return text.normalize();
}

/** The project's own files in a folder, such as `docs`, whose names match, joined in order. */
export async function ownText(folder: string, pattern: RegExp): Promise<string> {
  const base = new URL(`../../${folder}/`, import.meta.url);
  const names = (await readdir(base, { recursive: true })).filter((name) => pattern.test(name)).sort();
  return (await Promise.all(names.map((name) => data.readText(new URL(name, base))))).join('\n');
}

/** Sets aside every tenth run of `length` items, so that both parts cover the whole text. */
export function holdOut(items: Int32Array, length: number): { train: Int32Array; test: Int32Array } {
  const isTest = (index: number) => Math.floor(index / length) % 10 === 9;
  return { train: items.filter((_, index) => !isTest(index)), test: items.filter((_, index) => isTest(index)) };
}
