/**
 * The engine's metrics. Each is a family of cells, found by a key. The engine's own families take two labels at most,
 * so ours have one, whose value is that key.
 */
import { threadId } from 'node:worker_threads';
import type { Pointer } from './drivers/driver.js';
import { fillBuffer } from './memory.js';
import { tf } from './native.js';
import { schema } from './protobuf.js';
import { checked, status } from './status.js';

export interface Cell<Reading> {
  write(value: number): void;
  read(): Reading;
}

export type Family<Reading> = (key: string) => Cell<Reading>;

/** What a sampler's cell holds. The last bucket has no limit. */
export interface Histogram {
  readonly num?: number;
  readonly sum?: number;
  readonly bucket: readonly number[];
}

const messages = schema('message Histogram { double num = 3; double sum = 4; repeated double bucket = 7; }');

/** The engine has one registry for the whole process, in which a name used twice replaces the first. */
const registryName = (name: string): string => `/tapeflow/${threadId}/${name}`;

export function counterFamily(name: string, help: string): Family<number> {
  const family = checked(name, tf.TFE_MonitoringNewCounter1(registryName(name), status(), help, 'key'));
  return (key) => {
    const cell = tf.TFE_MonitoringGetCellCounter1(family, key);
    return {
      write: (amount) => tf.TFE_MonitoringCounterCellIncrementBy(cell, amount),
      read: () => Number(tf.TFE_MonitoringCounterCellValue(cell)),
    };
  };
}

/** The engine has no gauge of fractions, but text holds any number exactly. */
export function gaugeFamily(name: string, help: string): Family<number> {
  const family = checked(name, tf.TFE_MonitoringNewStringGauge1(registryName(name), status(), help, 'key'));
  return (key) => {
    const cell = tf.TFE_MonitoringGetCellStringGauge1(family, key);
    const fill = (buffer: Pointer): void => tf.TFE_MonitoringStringGaugeCellValue(cell, buffer);
    return {
      write: (value) => tf.TFE_MonitoringStringGaugeCellSet(cell, String(value)),
      read: () => Number(Buffer.from(fillBuffer(fill)).toString()),
    };
  };
}

/** The limits must be finite and rising, and the values below `Number.MAX_VALUE`, or the engine aborts. */
export function samplerFamily(
  name: string,
  help: string,
  { first, growth, count }: { first: number; growth: number; count: number },
): Family<Histogram> {
  const buckets = tf.TFE_MonitoringNewExponentialBuckets(first, growth, count);
  const family = tf.TFE_MonitoringNewSampler1(registryName(name), buckets, status(), help, 'key');
  tf.TFE_MonitoringDeleteBuckets(buckets);
  checked(name, family);
  return (key) => {
    const cell = tf.TFE_MonitoringGetCellSampler1(family, key);
    const fill = (buffer: Pointer): void => tf.TFE_MonitoringSamplerCellValue(cell, buffer);
    return {
      write: (value) => tf.TFE_MonitoringSamplerCellAdd(cell, value),
      read: () => messages.decode('Histogram', fillBuffer(fill)),
    };
  };
}
