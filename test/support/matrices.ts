/** Data and comparisons for the tests of linear algebra and Fourier transforms. */
import { Rng, raw, tensor, type AnyTensor } from 'tapeflow';
import { expect } from 'vitest';

export const f64 = (data): AnyTensor => tensor(data, { dtype: 'float64' });

/** Normal numbers that depend on the arguments alone. */
export function sample(shape: number[], dtype = 'float64', seed = 0): AnyTensor {
  const rng = new Rng(seed);
  const part = () => rng.normal(shape, { dtype: dtype === 'float32' || dtype === 'complex64' ? 'float32' : 'float64' });
  return dtype.startsWith('complex') ? raw.Complex({ real: part(), imag: part(), Tout: dtype }) : part();
}

export function expectNear(actual: AnyTensor, expected, tolerance = 1e-10): void {
  const wanted = expected.shape ? expected : tensor(expected, { dtype: actual.dtype });
  expect([actual.dtype, actual.shape]).toEqual([wanted.dtype, wanted.shape]);
  const [got, want] = [actual.data(), wanted.data()];
  const misses = Array.from(got, (value, at) => ({ at, got: value, want: want[at] })).filter(
    (pair) => !(Math.abs(pair.got - pair.want) <= tolerance * (1 + Math.abs(pair.want))),
  );
  expect(misses.slice(0, 4)).toEqual([]);
}
