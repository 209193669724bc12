import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';
import type { CType, Driver } from './driver.js';

// The default of 128 KiB is too little for the engine's linear algebra.
const ASYNC_STACK_BYTES = 8 << 20;

export function koffiDriver(): Driver {
  const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;
  if ((koffi.config().async_stack_size ?? 0) < ASYNC_STACK_BYTES) {
    koffi.config({ async_stack_size: ASYNC_STACK_BYTES, sync_stack_size: ASYNC_STACK_BYTES });
  }
  const types: Record<CType, string | Koffi.TypeObject> = {
    void: 'void',
    uchar: 'uint8_t',
    int: 'int',
    int64: 'int64_t',
    size: 'size_t',
    float: 'float',
    double: 'double',
    pointer: 'uintptr_t',
    bytes: 'void *',
    string: 'const char *',
    output: koffi.struct({ operation: 'uintptr_t', index: 'int' }),
  };
  return (path) => {
    const library = koffi.load(path, { deep: true });
    return (symbol, result, parameters) =>
      library.func(
        symbol,
        types[result],
        parameters.map((type) => types[type]),
      );
  };
}
