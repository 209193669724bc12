import { basename } from 'node:path';
import { cacheFolder, type InstalledEngine } from '../backend/locate.js';
import { ArgumentError, FileError, TapeflowError } from '../base/errors.js';
import { remedyFor } from './advice.js';
import { ARCHIVE_VERSION, archiveUrl, fetchArchive } from './archive.js';
import { fetchFromConda, findCondaClient } from './conda.js';
import { probe, type Probe } from './probe.js';
import { ensureEngine, libraryIn } from './store.js';

const CONDA_VERSION = '2.19.1';

/** The options of `tapeflow install`. */
export interface InstallOptions {
  readonly cuda?: boolean;
  readonly from?: string;
  readonly sha256?: string;
  readonly tensorflow?: string;
  readonly force?: boolean;
}

/** What an install takes from its surroundings. */
export interface Surroundings {
  readonly cache: string;
  readonly condaClient?: string;
  readonly archiveRoot?: string;
  probe(library: string): Promise<Probe>;
  log(line: string): void;
}

/** The surroundings of this process. */
export function surroundings(): Surroundings {
  return { cache: cacheFolder(), condaClient: findCondaClient(), probe, log: console.error };
}

interface Fetched extends Pick<InstalledEngine, 'source' | 'sha256'> {
  /** Names the source in messages. */
  readonly origin: string;
}

async function fetchEngine(folder: string, options: InstallOptions, around: Surroundings): Promise<Fetched> {
  const { cuda = false, from, sha256, tensorflow } = options;
  const { condaClient, log } = around;
  // A digest can only be that of an archive, and conda-forge has no build for Windows.
  if (condaClient && !from && !sha256 && process.platform !== 'win32') {
    const version = tensorflow ?? CONDA_VERSION;
    log(`Installing libtensorflow ${version} from conda-forge with ${basename(condaClient)}`);
    await fetchFromConda(condaClient, folder, version, cuda);
    return { source: 'conda', origin: 'conda-forge' };
  }
  if (tensorflow && tensorflow !== ARCHIVE_VERSION) {
    throw new ArgumentError(
      'install',
      `TensorFlow's archives stop at ${ARCHIVE_VERSION}. Version ${tensorflow} needs micromamba, mamba or conda on PATH`,
    );
  }
  const origin = from ?? archiveUrl(`${process.platform}-${process.arch}`, cuda, around.archiveRoot);
  log(`Installing libtensorflow from ${origin}`);
  return { source: from ? 'file' : 'archive', origin, sha256: await fetchArchive(origin, folder, sha256, log) };
}

function satisfies(engine: InstalledEngine, { cuda, from, sha256, tensorflow, force }: InstallOptions): boolean {
  if (force || (cuda && !engine.cuda) || (tensorflow && tensorflow !== engine.version)) return false;
  return sha256 ? sha256 === engine.sha256 : !from;
}

/** Makes sure that the cache has an engine that fits the options and has passed its self-test. */
export function install(options: InstallOptions, around: Surroundings): Promise<InstalledEngine> {
  return ensureEngine(around.cache, {
    accepts: (engine) => satisfies(engine, options),
    onWait: () => around.log('Waiting for another install to finish'),
    async build(folder): Promise<InstalledEngine> {
      const { origin, ...fetched } = await fetchEngine(folder, options, around);
      const library = libraryIn(folder);
      if (!library) throw new FileError(origin, 'has no libtensorflow in a folder lib/ at its top');
      const result = await around.probe(library);
      if ('failure' in result) {
        throw new TapeflowError(
          'INSTALL',
          `The engine from ${origin} does not work here, so nothing was changed: ${result.failure}\n` +
            remedyFor(result.failure),
        );
      }
      around.log(`Self-test passed on ${result.engine.devices.join(', ')}`);
      return { library, version: result.engine.version, cuda: options.cuda ?? false, ...fetched };
    },
  });
}
