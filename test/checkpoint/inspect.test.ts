import { join } from 'node:path';
import { checkpoint, zeros } from 'tapeflow';
import { expect, test } from 'vitest';
import { summarize } from '../../src/checkpoint/summary.js';
import { runCommand } from '../support/child.js';
import { fixture, newFolder } from './support.js';

test('tapeflow inspect prints a table, or a short error', async () => {
  const [found, missing] = await Promise.all(['v1', 'none.npz'].map((name) => runCommand(['inspect', fixture(name)])));
  expect(found).toMatchObject({ status: 0, stderr: '' });
  expect(found.stdout.split('\n')).toEqual([
    fixture('v1/model.ckpt'),
    'name          dtype    shape   elements  bytes',
    'dense/bias    float32  [2]            2      8',
    'dense/kernel  float32  [6, 4]        24     96',
    '2 in all                             26    104',
    '',
  ]);
  expect(missing).toMatchObject({
    status: 1,
    stderr: `tapeflow: ${fixture('none.npz')}: there is no such file or directory\n`,
  });
});

test.each([
  ['weights.safetensors', /^layer\.bfloat16 +bfloat16 +\[5, 2\] +10 +20$/m],
  ['compressed.npz', /^fortran +float64 +\[2, 2, 3\] +12 +96$/m],
  ['scalar.npy', /^scalar +float16 +\[\] +1 +2$/m],
  ['managed', /^names\S+ +string +\[2\] +2 +\?$/m],
  ['saved_model', /^signature serving_default: \{ x: float32\[\?, 3\] \} -> \{ y: float32\[\?, 2\] \}$/m],
  ['saved_model/saved_model.pb', /^w\S+ +float32 +\[3, 2\] +6 +24$/m],
])('it describes %s', async (name, line) => {
  expect((await summarize(fixture(name))).join('\n')).toMatch(line);
});

test("a tensor's name cannot steer the terminal", async () => {
  const file = join(newFolder(), 'x.safetensors');
  await checkpoint.write(file, { '\x1b[2J\n': zeros([1]) });
  expect((await summarize(file))[2]).toMatch(/^\\u\{1b\}\[2J\\u\{a\} /);
});
