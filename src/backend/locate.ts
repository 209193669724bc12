import { TapeflowError } from '../base/errors.js';

/** The path of the libtensorflow to load. */
export function locateLibrary(): string {
  const named = process.env.TAPEFLOW_LIBTENSORFLOW;
  if (named) return named;
  throw new TapeflowError('ENGINE_MISSING', 'libtensorflow is not installed. Run: npx tapeflow install');
}
