import { range } from '../../../src/base/shapes.js';
import { cases } from '../record.js';

export default [
  cases('Alias Identity Snapshot', (d) => ({ input: d.real() })),
  cases('IdentityN', (d) => ({ input: range(0, d.int(1, 3)).map(() => d.real()) })),
  cases('DeepCopy', (d) => ({ x: d.real() })),
  cases('CheckNumerics CheckNumericsV2', (d) => ({ tensor: d.real(), message: 'not finite' })),
  cases('EnsureShape PlaceholderWithDefault', (d) => {
    const shape = d.shape();
    return { input: d.real(shape), shape };
  }),
  cases('ReadVariableOp', (d) => ({ resource: d.real(), dtype: d.dtype })),
];
