// We read what Python TensorFlow writes.
import { checkpoint, savedModel } from 'tapeflow';
import { beforeAll, expect, test } from 'vitest';
import { describedAll, fromDescribed } from '../../checkpoint/support.js';
import { expectClose } from '../../support/checks.js';
import { pythonFolder } from './python.js';

const { at, run, report } = pythonFolder();

beforeAll(() => run('tensorflow', 'write_with_tensorflow.py'), 900_000);

test.each(['every-dtype', 'keras', 'v1-dtypes', 'v1-partitioned', 'v1-sharded', 'v2-sharded-partitioned'])(
  'the checkpoint %s is read',
  async (name) => {
    expect(describedAll(await checkpoint.read(at(name)))).toEqual(report('written.json').checkpoints[name]);
  },
);

test.each([
  ['keras-model', 'serving_default'],
  ['session-model', 'serving_default'],
  ['table-model', 'embed'],
  ['table-model', 'power'],
])("the SavedModel %s gives Python's outputs for %s", async (name, signature) => {
  const { inputs, outputs } = report('written.json').models[name][signature];
  const { signatures } = await savedModel.load(at(name));
  const given = Object.fromEntries(Object.entries(inputs).map(([key, x]) => [key, fromDescribed(x)]));
  const actual = signatures[signature](given);
  expect(Object.keys(actual)).toEqual(Object.keys(outputs).sort());
  for (const [key, { dtype, shape, data }] of Object.entries(describedAll(actual))) {
    expect(outputs[key]).toMatchObject({ dtype, shape });
    if (dtype === 'float32') expectClose(actual[key], outputs[key].data, 1e-5);
    else expect(data).toEqual(outputs[key].data);
  }
});
