/** The time from importing the package to reading a first result. */
import { isolated } from '../child/isolated.js';
import { median } from '../child/measure.js';
import type { Target } from '../child/target.js';

export async function firstResult(): Promise<number> {
  const start = performance.now();
  const { tensor } = await import('tapeflow');
  tensor([1, 2]).add(1).toArray();
  return (performance.now() - start) / 1000;
}

export async function probe(): Promise<Target[]> {
  const times: number[] = [];
  while (times.length < 5) times.push(await isolated(import.meta.url, 'firstResult'));
  return [{ name: 'Import to first result', value: median(times), unit: 'seconds', atMost: 0.5 }];
}
