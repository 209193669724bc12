/** How time and memory grow when a job is ten times as large. */
import { isolated } from './isolated.js';
import { median, peakResidentBytes, secondsOf } from './measure.js';
import type { Target } from './target.js';

export interface Cost {
  readonly seconds: number;
  readonly bytes: number;
}

/** "About ten": a larger job also fits the processor's caches less well. */
const ABOUT_TEN = 12;

/** The time that a job takes, and how far it raises the process's peak. A job of size 1 starts the engine first. */
export function costOf(job: (size: number) => void, size: number): Cost {
  job(1);
  const before = peakResidentBytes();
  const times = [secondsOf(() => job(size))];
  const bytes = peakResidentBytes() - before;
  while (times.length < 3) times.push(secondsOf(() => job(size)));
  return { seconds: median(times), bytes };
}

/** Calls a module's `(size) => Cost` with `size` and ten times that, each in a process of its own. */
export async function tenfold(name: string, url: string, measure: string, size: number): Promise<Target[]> {
  const small = await isolated<Cost>(url, measure, size);
  const large = await isolated<Cost>(url, measure, 10 * size);
  return [
    { name: `${name}: time`, value: large.seconds / small.seconds, unit: 'ratio', atMost: ABOUT_TEN },
    { name: `${name}: memory`, value: large.bytes / small.bytes, unit: 'ratio', atMost: ABOUT_TEN },
  ];
}
