import { cases } from '../record.js';

export default [
  cases('Identity Snapshot', (d) => ({ input: d.real() })),
  cases('DeepCopy', (d) => ({ x: d.real() })),
  cases('IdentityN', (d) => ({ input: d.ints(d.int(1, 3), 0, 2).map((rank) => d.real(d.shape(rank, rank))) })),
  cases('CheckNumerics CheckNumericsV2', (d) => ({ tensor: d.real(), message: 'check' })),
  cases('EnsureShape PlaceholderWithDefault', (d) => {
    const shape = d.shape();
    return { input: d.real(shape), shape };
  }),
];
