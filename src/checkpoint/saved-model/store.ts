import type { ConcreteValue } from '../../core/value.js';
import { writeBundle } from '../formats/bundle.js';
import { moveTree, removeTree, temporaryIn } from '../storage/operations.js';
import type { Place } from '../storage/place.js';
import { MODEL_FILE } from './messages.js';

/**
 * Writes a model beside any that is there, and then swaps the files. The graph goes first and comes last, so that one
 * model's graph is never loaded with another's weights.
 */
export async function storeModel(
  directory: Place,
  graph: Uint8Array,
  weights: ReadonlyMap<string, ConcreteValue>,
): Promise<void> {
  const staging = temporaryIn(directory);
  const [file, stagedFile] = [directory.child(MODEL_FILE), staging.child(MODEL_FILE)];
  const [variables, stagedVariables] = [directory.child('variables'), staging.child('variables')];
  await stagedVariables.makeDirectory();
  try {
    if (weights.size > 0) await writeBundle(stagedVariables.child('variables'), weights);
    await staging.storage.write(stagedFile.path, [graph]);
    await staging.storage.sync(stagedFile.path);
    await variables.makeDirectory();
    if (await file.stat()) await file.storage.deleteFile(file.path);
    await directory.storage.sync(directory.path);
    for (const name of await stagedVariables.list()) await moveTree(stagedVariables.child(name), variables.child(name));
    await directory.storage.sync(variables.path);
    await moveTree(stagedFile, file);
    await directory.storage.sync(directory.path);
  } finally {
    await removeTree(staging);
  }
}
