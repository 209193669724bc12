/** The scalars and axis lists that ops take, cached. They are lent for the next op; retain one to keep it. */
import type { DType } from '../base/dtypes.js';
import { toHostData } from '../base/host-data.js';
import { valueFromHost } from './host.js';
import type { ConcreteValue, Value } from './value.js';

const GENERATION = 512;

// Two generations, so that a constant outlives the making of the other constants of the same op.
class ConstantCache {
  private recent = new Map<number | string, ConcreteValue>();
  private older = new Map<number | string, ConcreteValue>();

  constructor(private readonly dtype: DType) {}

  get(key: number | string, data: number | readonly number[], subject: string): Value {
    return this.recent.get(key) ?? this.add(key, data, subject);
  }

  private add(key: number | string, data: number | readonly number[], subject: string): Value {
    const value = this.older.get(key)?.retain() ?? valueFromHost(toHostData(subject, data, this.dtype)).uncount();
    if (this.recent.size >= GENERATION) {
      this.older.forEach((old) => old.release());
      this.older = this.recent;
      this.recent = new Map();
    }
    this.recent.set(key, value);
    return value;
  }
}

const caches: Partial<Record<DType, ConstantCache>> = {};

export function scalarValue(number: number, dtype: DType, subject = 'tensor'): Value {
  // A Map takes -0 for 0.
  const key = Object.is(number, -0) ? '-0' : number;
  return (caches[dtype] ??= new ConstantCache(dtype)).get(key, number, subject);
}

/** A short vector of integers, such as a shape or a permutation. */
export function vectorValue(integers: readonly number[], dtype: DType = 'int32', subject = 'tensor'): Value {
  return (caches[dtype] ??= new ConstantCache(dtype)).get(`[${integers.join()}`, integers, subject);
}
