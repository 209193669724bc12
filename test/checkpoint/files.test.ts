import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkpoint, files, raw, tensor } from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { expectRejection, fixture, newFolder } from './support.js';

// The engine's own ops, so that what `files` does is seen by other means.
const put = (path, text) => raw.WriteFile({ filename: tensor(path), contents: tensor(text) });
const get = (path) => raw.ReadFile({ filename: tensor(path) }).item();

let ramFolders = 0;
const newRamFolder = () => `ram://files/${ramFolders++}.`;

describe.each([
  ['local paths', newFolder],
  ['ram://', newRamFolder],
])('on %s', (_, newRoot) => {
  function newTree() {
    const root = newRoot();
    put(`${root}/run/é [1].txt`, 'one');
    put(`${root}/run/deep/b`, 'three');
    put(`${root}/run2/c`, 'neighbour');
    return root;
  }

  test('list and stat', async () => {
    const root = newTree();
    expect(await files.list(`${root}/run`)).toEqual(['deep', 'é [1].txt']);
    expect(await files.stat(`${root}/run/deep/b`)).toEqual({ size: 5, isDirectory: false, modified: expect.any(Date) });
    expect(await files.stat(`${root}/run/deep/`)).toMatchObject({ isDirectory: true });
    expect(await files.stat(`${root}/ru`)).toBeUndefined();
    await expectRejection(files.list(`${root}/none`), 'FILE', 'none: there is no such');
    await expectRejection(files.list(`${root}/run2/c`), 'FILE', 'not a directory');
  });

  test('copy and rename take whole directories', async () => {
    const root = newTree();
    await files.copy(`${root}/run`, `${root}/new/copy`);
    await files.rename(`${root}/run`, `${root}/moved`);
    expect(await files.list(root)).toEqual(['moved', 'new', 'run2']);
    expect([get(`${root}/new/copy/deep/b`), get(`${root}/moved/é [1].txt`)]).toEqual(['three', 'one']);
  });

  test.each(['copy', 'rename'])('%s replaces a file only when asked, and a directory never', async (name) => {
    const root = newTree();
    const [from, to] = [`${root}/run/deep/b`, `${root}/run2/c`];
    await expectRejection(files[name](from, to), 'FILE', 'overwrite: true');
    await expectRejection(files[name](from, from, { overwrite: true }), 'FILE', 'itself');
    await expectRejection(files[name](`${root}/run`, `${root}/run/inner`), 'FILE', 'inside it');
    await expectRejection(files[name](`${root}/run`, `${root}/run2`, { overwrite: true }), 'FILE', 'exists already');
    expect(get(to)).toBe('neighbour');
    await files[name](from, to, { overwrite: true });
    expect(get(to)).toBe('three');
  });

  test('remove takes a directory, and leaves its neighbours', async () => {
    const root = newTree();
    expect(await files.remove(`${root}/run`)).toEqual({ undeletedFiles: 0, undeletedDirectories: 0 });
    expect([await files.list(root), get(`${root}/run2/c`)]).toEqual([['run2'], 'neighbour']);
    await expectRejection(files.remove(`${root}/run`), 'FILE', 'no such');
  });
});

test('a checkpoint travels between schemes', async () => {
  const [inMemory, back] = [newRamFolder(), join(newFolder(), 'back')];
  await files.copy(fixture('managed'), inMemory);
  expect(await checkpoint.list(inMemory)).toEqual(await checkpoint.list(fixture('managed')));
  await files.rename(inMemory, back);
  expect(await files.stat(inMemory)).toBeUndefined();
  expect(readFileSync(join(back, 'ckpt-2.index'))).toEqual(readFileSync(fixture('managed/ckpt-2.index')));
});

test('remove follows no link', async () => {
  const [folder, elsewhere] = [join(newFolder(), 'run'), newFolder()];
  mkdirSync(folder);
  writeFileSync(join(elsewhere, 'precious'), '');
  symlinkSync(elsewhere, join(folder, 'link'));
  symlinkSync(join(elsewhere, 'gone'), join(folder, 'dangling'));
  await files.remove(folder);
  expect([existsSync(folder), existsSync(join(elsewhere, 'precious'))]).toEqual([false, true]);
});

test('an unknown scheme and a file that is no plugin are refused', async () => {
  await expectRejection(checkpoint.save('nowhere://x', { step: 1 }), 'FILE', "scheme 'nowhere' not implemented");
  await expectRejection(files.registerPlugin(fixture('plain.npy')), 'FILE', 'could not be loaded as a file system');
  await expectRejection(files.registerPlugin(fixture('none.so')), 'FILE', 'no such file');
});
