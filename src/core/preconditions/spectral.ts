/** Fourier transforms. */
import { needRank, sizesAt } from './checks.js';
import type { Precondition, Preconditions } from './precondition.js';

const real =
  (axes: number): Precondition =>
  (inputs, _, op) => {
    needRank(op, inputs, 0, axes, Infinity);
    sizesAt(op, inputs, 1, axes, 1);
  };

export const SPECTRAL: Preconditions = {
  'RFFT IRFFT': real(1),
  'RFFT2D IRFFT2D': real(2),
  'RFFT3D IRFFT3D': real(3),
};
