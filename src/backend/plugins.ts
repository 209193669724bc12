/** Native libraries that add ops, devices or graph optimisers to the engine. None can be unloaded. */
import { exportsSymbol, tf } from './native.js';
import { readAllOpDefs } from './op-defs.js';
import { checked, status } from './status.js';

const PLUGIN_ENTRIES = ['SE_InitPlugin', 'TF_InitGraph', 'TF_InitKernel', 'TF_InitProfiler', 'TFNPD_InitPlugin'];

export const plugins = { optimizeGraphs: false };

/** Returns the names of the ops that are new. */
export function loadOps(path: string): string[] {
  const before = new Set(readAllOpDefs().map(({ name }) => name));
  tf.TF_DeleteLibraryHandle(checked(path, tf.TF_LoadLibrary(path, status())));
  return readAllOpDefs().flatMap(({ name }) => (before.has(name) ? [] : [name]));
}

/** Returns whether the library was a plugin. The engine takes any library without complaint. */
export function loadPluggable(path: string): boolean {
  tf.TF_DeletePluggableDeviceLibraryHandle(checked(path, tf.TF_LoadPluggableDeviceLibrary(path, status())));
  const entries = PLUGIN_ENTRIES.filter((symbol) => exportsSymbol(path, symbol));
  plugins.optimizeGraphs ||= entries.includes('TF_InitGraph');
  return entries.length > 0;
}
