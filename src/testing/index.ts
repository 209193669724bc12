/**
 * Checks for gradients that you write yourself.
 * @module tapeflow/testing
 */
/// <reference types="node" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
import '../ops/methods.js';

export * as arbitraries from './arbitraries.js';
export { checkGradients, type CheckOptions } from './check-gradients.js';
