/**
 * Training in several processes, each on its share of the data.
 * @module distribute
 */
export type { Exchanged, Group } from './group.js';
export { init, type InitOptions } from './init.js';
export { SyncOptimizer } from './sync-optimizer.js';
