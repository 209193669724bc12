/**
 * Some kernels wake the thread pool for a few hundred elements, which costs several times the work. The engine has a
 * thread-local limit on how many threads a kernel uses; it is outside the C API, so a build may lack it.
 */
import type { Bound } from './drivers/driver.js';
import { optionalFunction } from './native.js';

const UNLIMITED = 1_000_000;

let setLimit: Bound | null | undefined;
let isSerial = false;

/** Has the kernels that this thread runs from now on keep to it, or use the pool again. */
export function runSerially(serial: boolean): void {
  if (serial === isSerial) return;
  if (setLimit === undefined)
    setLimit = optionalFunction('_ZN10tensorflow26SetPerThreadMaxParallelismEi', ['void', 'int']);
  setLimit?.(serial ? 1 : UNLIMITED);
  isSerial = serial;
}
