import { expect } from 'vitest';

/** Expects a tensor's elements, or an array, to be within `tolerance` times one plus the size of those wanted. */
export function expectClose(got: any, wanted: any, tolerance = 1e-12, label = ''): void {
  const [a, b] = [got, wanted].map((x) => (x.data ? Array.from(x.data()) : [x].flat(Infinity)) as number[]);
  const far = a.length !== b.length || a.some((x, i) => !(Math.abs(x - b[i]) <= tolerance * (1 + Math.abs(b[i]))));
  if (far) expect.fail(`${label} [${a}] is not within ${tolerance} of [${b}]`);
}
