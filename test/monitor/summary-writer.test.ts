import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { SummaryWriter, grad, jit, jvp, square, tensor, zeros } from 'tapeflow';
import { expect, test } from 'vitest';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';
import { inTemporaryFolder } from '../support/child.js';

const occurrences = (folder, tag) =>
  readdirSync(folder).map((file) => readFileSync(join(folder, file), 'latin1').split(tag).length - 1);

test('each writer has a file of its own, which is written at once', () =>
  inTemporaryFolder((parent) => {
    const folder = join(parent, 'runs/é [1]');
    const writers = [new SummaryWriter(folder), new SummaryWriter(folder)];
    for (const step of [0, 1]) for (const writer of writers) writer.scalar('the-loss', 0.5, step);
    writers[0].dispose();
    writers[0].dispose();
    writers[1].scalar('the-loss', tensor([2]), 2);
    expect(occurrences(folder, 'the-loss').sort()).toEqual([2, 3]);
    expectError(() => writers[0].scalar('the-loss', 1, 3), 'DISPOSED', /disposed/);
  }));

test('it writes on each call under jit, and leaves derivatives alone', () =>
  inTemporaryFolder((parent) => {
    const folder = join(parent, 'run');
    const writer = new SummaryWriter(folder);
    const f = (x) => (writer.scalar('the-loss', x, 0), square(x));
    const step = jit(grad(f));
    for (let call = 0; call < 3; call++) expectClose(step(tensor(3)), 6);
    expectNoLeak(() => expectClose(jvp(f, tensor(3), tensor(1))[1], 6));
    expect(occurrences(folder, 'the-loss')).toEqual([4]);
  }));

test('mistakes are refused', () =>
  inTemporaryFolder((folder) => {
    const writer = new SummaryWriter(folder);
    expectError(() => new SummaryWriter(join(folder, 'package.json/run')), 'FILE', /cannot be written/);
    expectError(() => writer.scalar('a', zeros([2]), 0), 'SHAPE', /one element/);
    expectError(() => writer.scalar('a', 1, 0.5), 'ARGUMENT', /the step/);
    expectError(() => writer.scalar('', 1, 0), 'ARGUMENT', /the tag/);
    expectError(() => writer.scalar('a', tensor('text'), 0), 'DTYPE', /real numbers/);
    expectError(() => writer.histogram('a', tensor([NaN]), 0), 'INVALID_ARGUMENT', /Nan/i);
    for (const shape of [[4], [4, 4, 2], [0, 4], [65, 1, 1, 1]])
      expectError(() => writer.image('a', zeros(shape), 0), 'SHAPE', /images/);
  }));
