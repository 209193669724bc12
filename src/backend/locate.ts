import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { TapeflowError } from '../base/errors.js';

/** What `tapeflow install` records of the engine in use. A stored format: fields may be added, never changed. */
export interface InstalledEngine {
  /** The library's path from the cache folder. */
  readonly library: string;
  readonly source: 'conda' | 'archive' | 'file';
  readonly version: string;
  readonly cuda: boolean;
  /** The digest of the archive that it came from, if it came from one. */
  readonly sha256?: string;
}

/** The per-user folder in which the engine is kept. */
export function cacheFolder(): string {
  return resolve(process.env.TAPEFLOW_CACHE || envPaths('tapeflow', { suffix: '' }).cache);
}

/** The file that names the engine in use. Replacing it is the one step that makes an install take effect. */
export function recordPath(cache: string): string {
  return join(cache, 'engine.json');
}

/** The engine in a cache. One whose record or library is lost counts as absent, since installing again mends it. */
export function installedEngine(cache: string): InstalledEngine | undefined {
  try {
    const engine = JSON.parse(readFileSync(recordPath(cache), 'utf8')) as InstalledEngine;
    return existsSync(join(cache, engine.library)) ? engine : undefined;
  } catch {
    return undefined;
  }
}

/** The path of the libtensorflow to load. */
export function locateLibrary(): string {
  const named = process.env.TAPEFLOW_LIBTENSORFLOW;
  if (named) {
    if (existsSync(named)) return resolve(named);
    throw new TapeflowError(
      'ENGINE_MISSING',
      `TAPEFLOW_LIBTENSORFLOW names ${named}, which does not exist. Correct it, or unset it and run: npx tapeflow install`,
    );
  }
  const cache = cacheFolder();
  const engine = installedEngine(cache);
  if (engine) return join(cache, engine.library);
  throw new TapeflowError('ENGINE_MISSING', `libtensorflow is not installed in ${cache}. Run: npx tapeflow install`);
}
