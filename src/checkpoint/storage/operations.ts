/** Work on whole files and directories, within one file system or between two. */
import { randomBytes } from 'node:crypto';
import { mkdtemp, realpath, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FileError } from '../../base/errors.js';
import { Place, chunksIn } from './place.js';
import type { Chunks } from './storage.js';

/** What `files.remove` had to leave. */
export interface Undeleted {
  /** The number of files that could not be deleted. */
  undeletedFiles: number;
  /** The number of directories that could not be deleted. */
  undeletedDirectories: number;
}

/** Eight hexadecimal digits that make a name unlike any other. */
export function uniqueTag(): string {
  return randomBytes(4).toString('hex');
}

export function temporaryIn(directory: Place): Place {
  return directory.child(`.tapeflow-${uniqueTag()}.tmp`);
}

/** Writes a file so that it is either whole or as it was. A link is written through. */
export async function writeWhole(file: Place, chunks: Chunks): Promise<void> {
  await file.parent.makeDirectory();
  const target = file.isLocal && (await file.stat()) ? Place.of('write', await realpath(file.path)) : file;
  await target.storage.replace(target.path, chunks, temporaryIn(target.parent).path);
}

export async function copyTree(from: Place, to: Place): Promise<void> {
  if (!(await from.existing()).isDirectory) return from.reading((file) => writeWhole(to, chunksIn(file)));
  if (!(await from.storage.isRealDirectory(from.path))) {
    throw new FileError(from.path, 'it is a link to a directory, which is not followed');
  }
  await to.makeDirectory();
  for (const name of await from.list()) await copyTree(from.child(name), to.child(name));
}

/** Deletes all that it can. The engine's own call for this would follow links, and empty the directories behind them. */
export async function removeTree(
  place: Place,
  left: Undeleted = { undeletedFiles: 0, undeletedDirectories: 0 },
): Promise<Undeleted> {
  const { storage, path } = place;
  if (await storage.isRealDirectory(path).catch(() => false)) {
    for (const name of await place.list().catch(() => [])) await removeTree(place.child(name), left);
    await storage.deleteDirectory(path).catch(() => left.undeletedDirectories++);
  } else {
    await storage.deleteFile(path).catch(() => left.undeletedFiles++);
  }
  return left;
}

export async function moveTree(from: Place, to: Place): Promise<void> {
  await to.parent.makeDirectory();
  if (from.storage === to.storage && (await from.storage.tryRename(from.path, to.path))) return;
  await copyTree(from, to);
  const { undeletedFiles, undeletedDirectories } = await removeTree(from);
  if (undeletedFiles + undeletedDirectories > 0) {
    throw new FileError(from.path, `it was copied to ${to.path}, but could not then be deleted`);
  }
}

/**
 * The engine takes a checkpoint's path as a glob pattern, and as a plain path too, so no escaping serves. This lends
 * `use` another name for `place` where it needs one, and for the files whose names are its name and then a suffix.
 */
export async function withPlainName<T>(
  place: Place,
  suffixes: readonly string[],
  use: (path: string) => Promise<T>,
): Promise<T> {
  // On Windows, a name cannot hold the characters that its patterns use.
  if (!/[*?[\\]/.test(place.path) || (place.isLocal && process.platform === 'win32')) return use(place.path);
  const folder = await mkdtemp(join(tmpdir(), 'tapeflow-'));
  try {
    const alias = Place.of('read', join(folder, 'alias'));
    for (const suffix of suffixes) {
      const [file, link] = [place.suffixed(suffix), alias.suffixed(suffix)];
      await (place.isLocal ? symlink(file.path, link.path) : copyTree(file, link));
    }
    return await use(alias.path);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
