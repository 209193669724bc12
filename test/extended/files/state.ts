// A tree in which every part tells the step that it was saved at, so that a mixture of two saves would show.
import assert from 'node:assert/strict';
import { checkpoint, full, variable } from 'tapeflow';

export const stateAt = (step, size = 20_000) => ({
  layers: [0, 1, 2].map(() => variable(full([size], step))),
  name: variable(`step ${step}`),
  step,
});

/** The step that a path restores to. It throws unless every part of the tree is of that step. */
export async function restoredStep(path) {
  const state = stateAt(-1);
  await checkpoint.restore(path, state);
  const { step, name, layers } = state;
  assert.equal(name.item(), `step ${step}`);
  for (const layer of layers) assert.deepEqual([layer.min().item(), layer.max().item()], [step, step]);
  return step;
}
