// Python TensorFlow reads what we write.
import { existsSync } from 'node:fs';
import { checkpoint, savedModel, variable } from 'tapeflow';
import { beforeAll, expect, test } from 'vitest';
import { MODELS } from '../../checkpoint/models.js';
import { newRun } from '../../checkpoint/run.js';
import { describedAll, everyDType, fromDescribed } from '../../checkpoint/support.js';
import { expectClose } from '../../support/checks.js';
import { pythonFolder } from './python.js';

const BATCHES = [1, 2, 9];
const { at, run, report } = pythonFolder();
const outputs = {};
const prefixes = [];
let newest, python;

function objectsAt(step) {
  const shared = variable(step + 0.5);
  const layers = [1, 2].map((index) => ({ w: variable([step, index]) }));
  return {
    model: { layers },
    odd: { 'a/b.c': variable(-step) },
    encoder: shared,
    decoder: shared,
    step: variable(BigInt(step)),
  };
}

beforeAll(async () => {
  await checkpoint.save(at('été 1'), { older: variable(0) });
  newest = await checkpoint.save(at('été 1'), { tensors: everyDType(), epoch: 3 });
  for (const step of [10, 20]) prefixes.push(await checkpoint.save(at('objects'), objectsAt(step)));
  const { state, train } = newRun(1);
  train(7);
  await checkpoint.save(at('run'), state);

  for (const [name, make] of Object.entries(MODELS)) {
    const { f, inputs } = make();
    await savedModel.save(at('models', name, 'model'), f, inputs(2));
    outputs[name] = {};
    for (const batch of BATCHES) {
      const given = inputs(batch);
      await checkpoint.write(at('models', name, 'inputs', `${batch}.npz`), given);
      outputs[name][batch] = f(given);
    }
  }
  await run('tensorflow', 'read_with_tensorflow.py');
  python = report('read.json');
}, 900_000);

test('latest_checkpoint finds ours, and Checkpoint.restore fills every dtype', () => {
  expect(at(python.everyDType.newest)).toBe(newest);
  expect(python.everyDType.tensors).toEqual(describedAll(everyDType()));
});

test('modules, lists, odd keys and shared variables are matched', () => {
  expect(python.objects.values).toEqual([[20, 1], [20, 2], -20, 20.5, 20]);
});

test('a CheckpointManager carries on in our directory, and we after it, and neither deletes what the other wrote', async () => {
  expect(python.objects.found.map((path) => at(path))).toEqual(prefixes);
  expect(python.objects.saved).toBe('objects/ckpt-3');
  const tree = objectsAt(0);
  await checkpoint.restore(at('objects'), tree);
  expect([tree.step.item(), tree.decoder.item()]).toEqual([120n, 20.5]);
  const last = await checkpoint.save(at('objects'), tree, { keep: 1 });
  expect(await checkpoint.latest(at('objects'))).toBe(last);
  const remain = [...prefixes, at('objects/ckpt-3'), last].map((prefix) => existsSync(`${prefix}.index`));
  expect(remain).toEqual([true, true, true, true]);
});

test("Python's reader gives every tensor of a training run", async () => {
  expect(python.run).toEqual(describedAll(await checkpoint.read(at('run'))));
});

test.each(Object.keys(MODELS))('tf.saved_model.load runs %s at any batch size', (name) => {
  for (const batch of BATCHES) {
    const [actual, expected] = [python.models[name][`${batch}.npz`], outputs[name][batch]];
    expect(Object.keys(actual).sort()).toEqual(Object.keys(expected).sort());
    for (const [key, value] of Object.entries(expected)) {
      expect(actual[key].shape).toEqual(value.shape);
      expectClose(fromDescribed(actual[key]), value, 1e-5);
    }
  }
});
