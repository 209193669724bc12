// format-1/ holds the run of run.ts after 7 steps, as version 1 of the format stored it. Users have such files, so
// never write it again: a change that fails this test needs a way to read the old form.
import { cpSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { checkpoint } from 'tapeflow';
import { expect, test } from 'vitest';
import { expectClose } from '../support/checks.js';
import { newRun } from './run.js';
import { newFolder, readJson } from './support.js';

const directory = fileURLToPath(new URL('format-1', import.meta.url));
const expected = readJson(`${directory}/expected.json`);

test('a checkpoint of version 1 resumes its run', async () => {
  const { state, train } = newRun(2);
  await checkpoint.restore(directory, state);
  expect(state.losses).toEqual(expected.losses);
  expect(String(state.optimizer.steps.item())).toBe(expected.steps);
  expect(state.rng.state.toArray().map(String)).toEqual(expected.rng);
  expect(state.loader.position.toArray().map(String)).toEqual(expected.position);
  train(12);
  // Kernels round differently from one processor to another.
  expectClose(state.losses.slice(7), expected.nextLosses, 1e-4);
});

test('its directory takes further checkpoints', async () => {
  const [copy, { state }] = [newFolder(), newRun(2)];
  cpSync(directory, copy, { recursive: true });
  const old = await checkpoint.latest(copy);
  expect(await checkpoint.save(copy, state, { keep: 1 })).toMatch(/ckpt-2-/);
  await expect(checkpoint.list(old)).rejects.toThrow('there is no such file');
});
