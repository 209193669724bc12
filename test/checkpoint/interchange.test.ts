// Files written by the real tools, with the contents that those tools read from them.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { checkpoint, variable, zeros } from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { described, describedAll, expectRejection, fixture, newFolder, readJson } from './support.js';

const { checkpoints } = readJson(fixture('tensorflow.json'));
const { files } = readJson(fixture('torch.json'));
const managed = (path) => checkpoints.managed[`${path}/.ATTRIBUTES/VARIABLE_VALUE`];
const blank = ({ dtype, shape }) => variable(zeros(shape, { dtype }));

describe.each(Object.entries({ ...checkpoints, ...files }))('%s', (name, expected) => {
  test('is read', async () => {
    expect(describedAll(await checkpoint.read(fixture(name)))).toEqual(expected);
  });

  test('is listed', async () => {
    const specs = Object.entries(expected).map(([key, { dtype, shape }]) => [key, { dtype, shape }]);
    expect(await checkpoint.list(fixture(name))).toEqual(new Map(specs));
  });

  test('is read from a path with spaces, accents and brackets', async () => {
    const folder = join(newFolder(), 'résultats [1] *?');
    cpSync(fixture(''), folder, { recursive: true });
    expect(describedAll(await checkpoint.read(join(folder, name)))).toEqual(expected);
  });
});

test.each([
  ['managed/', 'managed'],
  ['managed/checkpoint', 'managed'],
  ['managed/ckpt-2', 'managed'],
  ['managed/ckpt-2.index', 'managed'],
  ['managed/ckpt-2.data-00000-of-00001', 'managed'],
  ['sharded', 'sharded/ckpt'],
  ['sharded/ckpt.index', 'sharded/ckpt'],
  ['partitioned', 'partitioned/model.ckpt'],
  ['v1', 'v1/model.ckpt'],
])('%s stands for %s', async (path, name) => {
  expect(describedAll(await checkpoint.read(fixture(path)))).toEqual(checkpoints[name]);
});

test('a path may be a URL, and a read may name its tensors', async () => {
  const tensors = await checkpoint.read(pathToFileURL(fixture('arrays.npz')), { names: ['labels'] });
  expect(describedAll(tensors)).toEqual(files['labels.npy']);
  await expectRejection(checkpoint.read(fixture('v1'), { names: ['nope', ''] }), 'FILE', "'nope', ''", 'dense/bias');
});

test('a pointer with full paths still serves after its directory has moved', async () => {
  const folder = newFolder();
  cpSync(fixture('managed'), folder, { recursive: true });
  const pointer = join(folder, 'checkpoint');
  writeFileSync(pointer, readFileSync(pointer, 'utf8').replaceAll('"ckpt', '"/no/longer/here/ckpt'));
  expect(await checkpoint.latest(folder)).toBe(join(folder, 'ckpt-2'));
  rmSync(join(folder, 'ckpt-2.index'));
  await expectRejection(checkpoint.latest(folder), 'FILE', pointer, 'ckpt-2.index');
  cpSync(fixture('managed'), folder, { recursive: true });
  rmSync(pointer);
  await expectRejection(checkpoint.read(folder), 'FILE', 'one of ckpt-1, ckpt-2');
});

test('an object-based checkpoint restores into a tree with the same paths', async () => {
  const names = ['names', 'mask', 'half', 'brain', 'phase', 'empty', 'step'];
  const tree = {
    layers: [0, 1].map((index) => ({ w: blank(managed(`layers/${index}/w`)), b: blank(managed(`layers/${index}/b`)) })),
    ...Object.fromEntries(names.map((name) => [name, blank(managed(name))])),
  };
  expect(await checkpoint.restore(fixture('managed'), tree)).toEqual({
    path: fixture('managed/ckpt-2'),
    missing: [],
    extra: [],
  });
  for (const name of names) expect(described(tree[name])).toEqual(managed(name));
  expect(described(tree.layers[0].b)).toEqual(managed('layers/0/b'));
  expect(described(tree.layers[1].w)).toEqual(managed('layers/1/w'));
});

test("Python's scalar variables fill plain values, unless a number would round", async () => {
  const tree = { step: 0n, save_counter: 0 };
  await checkpoint.restore(fixture('managed'), tree, { partial: true });
  expect(tree).toEqual({ step: BigInt(managed('step').data[0]), save_counter: 2 });
  await expectRejection(checkpoint.restore(fixture('managed'), { step: 0 }, { partial: true }), 'FILE', 'use a bigint');
});

test('files with plain names restore by paths joined with slashes or dots', async () => {
  const saved = checkpoints['partitioned/model.ckpt'];
  const dense = { kernel: blank(saved['dense/kernel']), bias: blank(saved['dense/bias']) };
  await checkpoint.restore(fixture('partitioned'), { dense });
  expect(described(dense.kernel)).toEqual(saved['dense/kernel']);

  const expected = files['weights.safetensors']['layer.float64'];
  const layer = { float64: blank(expected) };
  const { extra } = await checkpoint.restore(fixture('weights.safetensors'), { layer }, { partial: true });
  expect(described(layer.float64)).toEqual(expected);
  expect(extra).toHaveLength(9);
});

test('a missing shard is named, and listing needs none', async () => {
  const folder = newFolder();
  cpSync(fixture('sharded'), folder, { recursive: true });
  rmSync(join(folder, 'ckpt.data-00002-of-00004'));
  expect((await checkpoint.list(folder)).size).toBe(1);
  await expectRejection(checkpoint.read(folder), 'FILE', join(folder, 'ckpt.data-00002-of-00004'));
});

test('what is no checkpoint is refused', async () => {
  await expectRejection(checkpoint.read(fixture('nothing')), 'FILE', 'nothing: there is no such file');
  await expectRejection(checkpoint.read(fixture('nothing.npy')), 'FILE', 'nothing.npy: there is no such file');
  await expectRejection(
    checkpoint.read(fixture('torch.json')),
    'FILE',
    'torch.json: it is not a TensorFlow checkpoint',
  );
  await expectRejection(checkpoint.read(newFolder()), 'FILE', 'there is no checkpoint in this directory');
  await expectRejection(checkpoint.read(undefined), 'ARGUMENT', 'expected a path');
});
