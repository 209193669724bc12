import { inspect } from 'node:util';
import { add, detectAnomaly, exp, grad, jit, log, matmul, ones, profile, sum, tensor } from 'tapeflow';
import { expect, test } from 'vitest';
import { activity } from '../../src/core/activity.js';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';

const w = ones([8, 8]);
const slope = grad((w) => sum(matmul(matmul(w, w), w)));

test('it counts calls and bytes by op, forward and backward apart', () => {
  const { rows, result, milliseconds } = profile(() => slope(w));
  expectClose(result, slope(w));
  expect(rows.filter(({ op }) => op === 'MatMul').toSorted((a, b) => a.phase.localeCompare(b.phase))).toMatchObject([
    { phase: 'backward', calls: 2 },
    { phase: 'forward', calls: 2, bytes: 2 * 256 },
  ]);
  expect(rows).toEqual(rows.toSorted((a, b) => b.milliseconds - a.milliseconds));
  expect(rows.reduce((total, row) => total + row.milliseconds, 0)).toBeLessThanOrEqual(milliseconds);
  expectNoLeak(() => profile(() => slope(w)));
});

test('it prints as a table', () => {
  expect(inspect(profile(() => exp(w)))).toMatch(
    /^op +phase +calls +ms +share +bytes\nExp +forward +1 .*% +256\n\(outside/,
  );
});

test('the trace has each kernel, in order, with the op that it differentiates', () => {
  const events = JSON.parse(profile(() => slope(w)).toTrace()).traceEvents.filter(({ ph }) => ph === 'X');
  const backward = events.filter(({ name, cat }) => name === 'MatMul' && cat === 'backward');
  expect(backward.map(({ args }) => args)).toEqual(
    Array(4).fill({ inputs: 'float32[8, 8], float32[8, 8]', gradientOf: 'MatMul' }),
  );
  for (let index = 1; index < events.length; index++) expect(events[index].ts).toBeGreaterThan(events[index - 1].ts);
});

test('a compiled call is one row', () => {
  const step = jit((x) => add(exp(x), x));
  step(w);
  expect(profile(() => [step(w), step(w)]).rows).toMatchObject([{ op: 'jit', calls: 2, bytes: 512 }]);
});

test('it nests with itself and with detectAnomaly, and ends on an error', () => {
  const outer = profile(() => profile(() => exp(w)));
  expect([outer.rows.length, outer.result.rows.length]).toEqual([1, 1]);
  expect(() => detectAnomaly(() => profile(() => log(tensor(-1))))).toThrow(/Log/);
  expect(() => profile(() => detectAnomaly(() => log(tensor(-1))))).toThrow(/Log/);
  expectError(() => profile(async () => 1), 'ARGUMENT', /synchronous/);
  expect(activity.observer).toBeUndefined();
});
