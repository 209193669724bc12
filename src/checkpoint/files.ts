/**
 * Files and directories, at local paths and on any scheme that the engine knows, such as `ram://`.
 * @module
 */
import { registerFileSystemPlugin } from '../backend/file-system.js';
import { FileError } from '../base/errors.js';
import { checkChoice, checkOptions } from '../base/options.js';
import { naming } from './faults.js';
import { copyTree, moveTree, removeTree, type Undeleted } from './storage/operations.js';
import { Place } from './storage/place.js';
import type { FileInfo } from './storage/storage.js';

export type { FileInfo, Undeleted };

/** The options of {@link copy} and {@link rename}. */
export interface TransferOptions {
  /** Lets a file replace another. A directory is never replaced. The default is false. */
  overwrite?: boolean;
}

async function transfer(
  subject: string,
  paths: readonly unknown[],
  options: TransferOptions,
  carry: (from: Place, to: Place) => Promise<void>,
): Promise<void> {
  const [from, to] = paths.map((path) => Place.of(subject, path));
  checkOptions(subject, options, ['overwrite']);
  const { overwrite = false } = options;
  checkChoice(subject, 'overwrite', overwrite, [true, false]);
  await naming(from.path, `it could not be taken to ${to.path}`, async () => {
    const [source, target] = [await from.existing(), await to.stat()];
    if (to.child('-').path.startsWith(from.child('-').path.slice(0, -1))) {
      throw new FileError(to.path, `it is ${from.path} itself, or inside it`);
    }
    if (target && (source.isDirectory || target.isDirectory)) throw new FileError(to.path, 'it exists already');
    if (target && !overwrite) throw new FileError(to.path, 'it exists already; pass { overwrite: true } to replace it');
    await carry(from, to);
  });
}

/** Copies a file, or a directory with all that is in it, also from one scheme to another. */
export function copy(from: string | URL, to: string | URL, options: TransferOptions = {}): Promise<void> {
  return transfer('files.copy', [from, to], options, copyTree);
}

/** Moves a file or a directory. On one local disk that is one step; elsewhere it copies, then deletes. */
export function rename(from: string | URL, to: string | URL, options: TransferOptions = {}): Promise<void> {
  return transfer('files.rename', [from, to], options, moveTree);
}

/** The names in a directory, sorted. */
export async function list(directory: string | URL): Promise<string[]> {
  const place = Place.of('files.list', directory);
  return naming(place.path, 'it could not be listed', async () => {
    if (!(await place.existing()).isDirectory) throw new FileError(place.path, 'it is a file, not a directory');
    return place.list();
  });
}

/** The size, time and kind of what is at a path, or undefined if nothing is. */
export async function stat(path: string | URL): Promise<FileInfo | undefined> {
  const place = Place.of('files.stat', path);
  return naming(place.path, 'it could not be looked up', () => place.stat());
}

/** Deletes a file, or a directory with all that is in it, and counts what it could not delete. It follows no link. */
export async function remove(path: string | URL): Promise<Undeleted> {
  const place = Place.of('files.remove', path);
  return naming(place.path, 'it could not be deleted', async () => {
    await place.existing();
    return removeTree(place);
  });
}

/** Loads one of TensorFlow's file system plugins, a shared library. Its schemes then work in every path. */
export async function registerPlugin(library: string | URL): Promise<void> {
  const place = Place.of('files.registerPlugin', library);
  await naming(place.path, 'it could not be loaded as a file system plugin', async () => {
    await place.existing();
    registerFileSystemPlugin(place.path);
  });
}
