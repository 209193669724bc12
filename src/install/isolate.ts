// The loader reuses any library already loaded under a name, and Node has loaded the system's libstdc++ (often also
// libssl and libz), which may be too old for the engine. Under private names the engine gets its own copies.
import { constants, existsSync } from 'node:fs';
import { chmod, copyFile, realpath, rename } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { privateName, readLibraryNames, renameLibraries, unshareSymbols } from './elf.js';

/** Plugins link to these by name. */
const ENGINE_LIBRARY = /^libtensorflow/;
/** The engine opens these by name while it runs. */
const NVIDIA_LIBRARY = /^lib(cu(?!rl)|nv|nccl)/;

/** The library `root`, and all that it needs from its own folder. */
function dependencyClosure(folder: string, root: string): string[] {
  const found = new Set([root]);
  for (const library of found) {
    for (const { role, name } of readLibraryNames(join(folder, library))) {
      const bundled = name === basename(name) && existsSync(join(folder, name));
      if (role === 'needed' && bundled && !NVIDIA_LIBRARY.test(name)) found.add(name);
    }
  }
  return [...found];
}

/** Makes the library `root` load the dependencies in its folder, whatever the process has loaded before. */
export async function isolateLibraries(folder: string, root: string): Promise<void> {
  const libraries = dependencyClosure(folder, root);
  const renamed = new Set(libraries.filter((name) => !ENGINE_LIBRARY.test(name)));
  for (const name of libraries) {
    // A conda client links files from its package cache, so only a copy may be edited.
    const path = join(folder, name);
    const copy = `${path}.copy`;
    await copyFile(path, copy, constants.COPYFILE_FICLONE);
    await chmod(copy, 0o755);
    renameLibraries(copy, renamed);
    unshareSymbols(copy);
    if (renamed.has(name)) {
      await rename(copy, join(folder, privateName(name)));
    } else {
      // Replacing the file behind the version links keeps all its names on one copy.
      const original = join(folder, basename(await realpath(path)));
      await rename(copy, original);
    }
  }
}
