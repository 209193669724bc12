import { collect, memory, scope } from 'tapeflow';
import { expect } from 'vitest';

function numbers(tree) {
  if (typeof tree === 'number') return [tree];
  if (typeof tree?.toDense === 'function') return numbers(tree.toDense());
  if (typeof tree?.data === 'function') return Array.from(tree.data(), Number);
  return Object.values(tree).flatMap(numbers);
}

/** Compares two trees of tensors or numbers, element by element. */
export function expectClose(actual, expected, tolerance = 1e-6) {
  const [got, want] = [numbers(actual), numbers(expected)];
  const near = (x, index) => Math.abs(x - want[index]) <= tolerance * (1 + Math.abs(want[index]));
  expect(got.map((x, index) => (near(x, index) ? want[index] : x))).toEqual(want);
}

/** Checks that `fn` leaves nothing alive, with no help from the collector. */
export function expectNoLeak(fn) {
  collect();
  const before = memory();
  scope(() => void fn());
  expect(memory()).toEqual(before);
}

/** Checks the code and the message of the error that `fn` throws. */
export function expectError(fn, code, message) {
  expect(fn).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
}
