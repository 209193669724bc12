import { changePath, listChildren, statPath, writeChunks } from '../../backend/file-system.js';
import { EngineError, FileError } from '../../base/errors.js';
import { runInBackground, stringScalar, takeString } from '../values.js';
import type { Chunks, FileInfo, OpenFile, Storage } from './storage.js';

/** Turns the failures that have this status into undefined. */
function unless(code: string): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof EngineError && error.code === code) return undefined;
    throw error;
  };
}

const join = (directory: string, name: string): string => `${directory.replace(/(?<!\/)\/$/, '')}/${name}`;

// `ram://` matches paths by their first letters: given `a2`, it takes `a` for a directory that holds `2`.
const matchesByPrefix = (path: string): boolean => path.startsWith('ram://');

async function list(directory: string): Promise<string[]> {
  const names = (await listChildren(directory)).map((name) => name.replace(/\/$/, ''));
  if (!matchesByPrefix(directory)) return names;
  const found = await Promise.all(names.map((name) => statPath(join(directory, name)).catch(unless('NOT_FOUND'))));
  return [...new Set(names.filter((_, index) => found[index]))];
}

async function stat(path: string): Promise<FileInfo | undefined> {
  const found = await statPath(path).catch(unless('NOT_FOUND'));
  if (!found?.isDirectory || !matchesByPrefix(path)) return found;
  const isReal = (await listChildren(path)).length === 0 || (await list(path)).length > 0;
  return isReal ? found : undefined;
}

async function open(path: string): Promise<OpenFile> {
  const contents = takeString((await runInBackground('ReadFile', [stringScalar(path)], {}))[0]);
  return {
    size: contents.length,
    async read(offset, length) {
      if (offset + length > contents.length) throw new FileError(path, 'it is cut short');
      return Buffer.copyBytesFrom(contents, offset, length);
    },
    close: async () => undefined,
  };
}

async function write(path: string, chunks: Chunks): Promise<void> {
  // `ram://` would append to a file that exists.
  if (matchesByPrefix(path)) await changePath('TF_DeleteFile', path).catch(unless('NOT_FOUND'));
  await writeChunks(path, chunks);
}

async function makeDirectory(path: string): Promise<void> {
  if ((await stat(path))?.isDirectory) return;
  const parent = /^(.+:\/\/.*[^/])\/[^/]+$/.exec(path)?.[1];
  if (parent) await makeDirectory(parent);
  await changePath('TF_CreateDir', path).catch(unless('ALREADY_EXISTS'));
}

/** Any scheme that the engine knows. A file is replaced in one step where writes appear on closing, as in object stores. */
export const engineStorage: Storage = {
  join,
  stat,
  isRealDirectory: async (path) => (await statPath(path)).isDirectory,
  list,
  makeDirectory,
  open,
  write,
  replace: write,
  sync: async () => undefined,
  tryRename: async () => false,
  deleteFile: (path) => changePath('TF_DeleteFile', path),
  // In an object store, a directory goes with its last file.
  deleteDirectory: (path) => changePath('TF_DeleteDir', path).catch(unless('NOT_FOUND')),
};
