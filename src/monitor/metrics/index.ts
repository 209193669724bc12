/**
 * Counters, gauges and samplers with labels, kept by the engine.
 * @module
 */
export { counter, gauge, sampler } from './kinds.js';
export type { Counter, Distribution, Gauge, Sampler, SamplerOptions } from './kinds.js';
export { prometheus } from './prometheus.js';
export type { Labels, MetricOptions } from './series.js';
