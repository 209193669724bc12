import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { checkpoint, files, savedModel, tensor, variable } from 'tapeflow';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { locateLibrary } from '../../../src/backend/locate.js';
import { condaInterpreter } from '../../../tools/conda-env.js';
import { describedAll, everyDType, expectRejection, fixture } from '../../checkpoint/support.js';
import { root } from '../../support/child.js';
import { restoredStep, stateAt } from './state.js';

const folder = mkdtempSync(join(tmpdir(), 'tapeflow-bucket-'));
const plugin = join(folder, 'bucket.so');

beforeAll(async () => {
  // The plugins' header comes with Python's package, and not with the C library.
  const python = await condaInterpreter('tensorflow');
  const packages = execFileSync(python, ['-c', 'import site; print(site.getsitepackages()[0])'], { encoding: 'utf8' });
  const source = join(root, 'test/extended/files/bucket.cc');
  const paths = [`-I${packages.trim()}/tensorflow/include`, `-L${dirname(locateLibrary())}`];
  execFileSync('c++', ['-std=c++20', '-shared', '-fPIC', source, '-o', plugin, ...paths, '-ltensorflow_framework']);
  process.chdir(folder);
  await expectRejection(files.list('bucket://runs'), 'FILE', "scheme 'bucket' not implemented");
  await files.registerPlugin(plugin);
}, 900_000);

afterAll(() => {
  process.chdir(root);
  rmSync(folder, { recursive: true });
});

test.each(['runs/first', 'runs/été [1]'])('checkpoints are saved, dropped and restored in %s', async (path) => {
  for (const step of [1, 2]) await checkpoint.save(`bucket://${path}`, stateAt(step), { keep: 1 });
  const name = basename(await checkpoint.latest(`bucket://${path}`));
  expect(readdirSync(join(folder, path)).sort()).toEqual([
    'checkpoint',
    `${name}.data-00000-of-00001`,
    `${name}.index`,
  ]);
  expect([await restoredStep(`bucket://${path}`), await restoredStep(join(folder, path))]).toEqual([2, 2]);
});

test.each(['x.safetensors', 'x.npz'])('%s is written and read', async (name) => {
  const tensors = everyDType('string', 'complex128', 'bfloat16');
  await checkpoint.write(`bucket://single/${name}`, tensors);
  expect(describedAll(await checkpoint.read(`bucket://single/${name}`))).toEqual(describedAll(tensors));
});

test('a SavedModel is exported and loaded', async () => {
  const w = variable(3);
  await savedModel.save('bucket://models/triple', (x) => x.mul(w), tensor([1]));
  const { signatures } = await savedModel.load('bucket://models/triple');
  expect(signatures.serving_default({ input_0: tensor([1, 2]) }).output_0.toArray()).toEqual([3, 6]);
});

test('a directory is copied in, renamed and copied out', async () => {
  await files.copy(fixture('managed'), 'bucket://copies/a');
  await files.rename('bucket://copies/a', 'bucket://copies/b');
  expect(await files.list('bucket://copies')).toEqual(['b']);
  await files.copy('bucket://copies/b', 'ram://copies/c');
  const [copy, original] = [await checkpoint.read('ram://copies/c'), await checkpoint.read(fixture('managed'))];
  expect(describedAll(copy)).toEqual(describedAll(original));
});

test('remove deletes what it can, and counts the rest', async () => {
  mkdirSync('old/deep', { recursive: true });
  mkdirSync('old/free');
  for (const name of ['a', 'deep/b.locked', 'deep/c', 'free/d']) writeFileSync(join('old', name), '');
  expect(await files.remove('bucket://old')).toEqual({ undeletedFiles: 1, undeletedDirectories: 2 });
  expect(readdirSync('old', { recursive: true })).toEqual(['deep', 'deep/b.locked']);
});

test('a scheme cannot be registered twice, and a library that is no plugin is refused', async () => {
  await expectRejection(files.registerPlugin(plugin), 'FILE', 'bucket already registered');
  expect(await files.list('bucket://')).toContain('bucket.so');
  await expectRejection(files.registerPlugin(locateLibrary()), 'FILE', 'TF_InitPlugin');
});
