// A short run of `npm run sweep`.
import { describe, expect, it } from 'vitest';
import { BUILT_IN_RULES } from '../../src/gradients/rules/index.js';
import { NON_DIFFERENTIABLE } from '../../src/gradients/non-differentiable.js';
import { Primitive } from '../../src/core/op.js';
import type { Call } from '../../tools/sweep/call.js';
import { Supervisor } from '../../tools/sweep/supervise.js';
import { sweepFunctions, sweepOps, type Report } from '../../tools/sweep/sweep.js';
import { validCalls } from '../../tools/sweep/valid-calls.js';

const plan = { seed: '3', calls: 10 };

function expectSound({ counts, faults }: Report): void {
  expect(faults).toEqual([]);
  expect(counts.refused).toBeGreaterThan(1000);
  expect(counts.answered).toBeGreaterThan(1000);
}

describe.runIf(process.platform === 'linux')('the sweep', { timeout: 900_000 }, () => {
  it('finds no fault in any op of the registry', async () => {
    const valid = await validCalls();
    const registry = [...BUILT_IN_RULES.map(({ opName }) => opName), ...NON_DIFFERENTIABLE.keys()];
    // The sweep leaves out ops on strings.
    expect(registry.filter((name) => !valid[name] && !Primitive.named.has(name))).toEqual(['PrintV2']);
    expectSound(await sweepOps(valid, plan));
  });

  it('finds no fault in a curated function', async () => expectSound(await sweepFunctions(plan)));

  it('reports the death of a child, and goes on with the next call', async () => {
    const abort: Call = { op: 'Abort', inputs: {}, attrs: {}, way: 'eager' };
    const negate: Call = {
      op: 'Neg',
      inputs: { x: { dtype: 'float32', shape: [2], data: [1] } },
      attrs: {},
      way: 'eager',
    };
    const supervisor = new Supervisor();
    try {
      const outcomes = await supervisor.run([negate, abort, negate], false, () => {});
      expect(outcomes.map(({ kind }) => kind)).toEqual(['answered', 'death', 'answered']);
    } finally {
      supervisor.close();
    }
  });
});
