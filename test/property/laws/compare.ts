/** Holds two lists of results against each other. */
import type { AnyTensor } from 'tapeflow';
import { describe } from '../../../src/base/errors.js';

export const numbersIn = (x: AnyTensor): number[] => Array.from(x.data() as ArrayLike<number>, Number);

/** The tolerance is relative to the largest element, and to 1. */
export function checkNumbers(label: string, got: number[], want: number[], tolerance: number): void {
  if (got.length !== want.length) throw new Error(`${label} has ${got.length} numbers, not ${want.length}`);
  const allowed = tolerance * want.reduce((most, x) => (Math.abs(x) < 1e38 ? Math.max(most, Math.abs(x)) : most), 1);
  const at = want.findIndex((x, index) => !Object.is(got[index], x) && !(Math.abs(got[index] - x) <= allowed));
  if (at >= 0) throw new Error(`${label} has ${got[at]} at flat index ${at}, not ${want[at]}`);
}

export function checkSame(labels: string[], got: AnyTensor[], want: AnyTensor[], tolerance: number): void {
  if (got.length !== want.length) throw new Error(`there are ${got.length} results, not ${want.length}`);
  want.forEach((x, index) => {
    const [found, wanted] = [got[index], x].map(describe);
    if (found !== wanted) throw new Error(`${labels[index]} is ${found}, not ${wanted}`);
    checkNumbers(labels[index], numbersIn(got[index]), numbersIn(x), tolerance);
  });
}
