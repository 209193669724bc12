/**
 * Checkpoints, and the tensor files of other tools.
 * @module
 */
export { latest, list, read, type ReadOptions, type TensorSpec } from './read.js';
export { restore, type RestoreOptions, type Restored } from './restore.js';
export { save, type SaveOptions } from './save.js';
export { write, type WriteOptions } from './write.js';
