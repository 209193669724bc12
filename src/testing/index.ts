/**
 * Checks for gradients that you write yourself.
 * @module tapeflow/testing
 */
import '../ops/methods.js';

export * as arbitraries from './arbitraries.js';
export { checkGradients, type CheckOptions } from './check-gradients.js';
