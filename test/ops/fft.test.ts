import {
  ArgumentError,
  DTypeError,
  ShapeError,
  cast,
  fft,
  grad,
  matmul,
  moveAxis,
  slice,
  tensor,
  zeros,
} from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { expectNear, f64, sample } from '../support/matrices.js';

/** The definition, as a matrix product along one axis. It keeps the first `kept` frequencies. */
function dft(x, axis, length = x.shape.at(axis), kept = length) {
  const matrix = Array.from({ length: x.shape.at(axis) }, (_, time) =>
    Array.from({ length: kept }, (_, frequency) => {
      const angle = (-2 * Math.PI * time * frequency) / length;
      return time < length ? { re: Math.cos(angle), im: Math.sin(angle) } : { re: 0, im: 0 };
    }),
  );
  const product = matmul(moveAxis(cast(x, 'complex128'), axis, -1), tensor(matrix, { dtype: 'complex128' }));
  return moveAxis(product, -1, axis);
}

const half = (length) => Math.floor(length / 2) + 1;

describe.each([1, 3, 4, 5, 8])('at length %i', (length) => {
  test.each([0, -1])('fft and rfft crop or pad axis %i', (axis) => {
    const [complex, real] = [sample([4, 2, 5], 'complex128'), sample([4, 2, 5])];
    expectNear(fft.fft(complex, { length, axis }), dft(complex, axis, length));
    expectNear(fft.fft(real, { length, axis }), dft(real, axis, length));
    expectNear(fft.rfft(real, { length, axis }), dft(real, axis, length, half(length)));
  });

  test.each([
    ['backward', 0],
    ['ortho', -0.5],
    ['forward', -1],
  ])('the inverses undo them with norm %s', (norm, power) => {
    const x = sample([length, 2]);
    const options = { axis: 0, norm, length };
    expectNear(fft.fft(x, options), dft(x, 0).mul(length ** power));
    expectNear(fft.ifft(fft.fft(x, options), options), cast(x, 'complex128'));
    expectNear(fft.irfft(fft.rfft(x, options), options), x);
  });
});

test.each([
  ['2', {}, [2, 3]],
  ['2', { axes: [2, 0], lengths: [3, 5] }, [2, 0]],
  ['n', { lengths: [4, 2, 3] }, [1, 2, 3]],
  ['n', { axes: [3, 0, 1] }, [3, 0, 1]],
  ['n', {}, [0, 1, 2, 3]],
])('fft%s and its kin with %j', (suffix, options, axes) => {
  const x = sample([2, 3, 4, 5]);
  const lengths = options.lengths ?? axes.map((axis) => x.shape[axis]);
  const along = (isHalf) =>
    axes.reduce(
      (y, axis, at) => dft(y, axis, lengths[at], isHalf && axis === axes.at(-1) ? half(lengths[at]) : undefined),
      x,
    );
  expectNear(fft[`fft${suffix}`](x, options), along(false));
  expectNear(fft[`rfft${suffix}`](x, options), along(true));
  const signal = fft[`ifft${suffix}`](along(false), options);
  expectNear(fft[`fft${suffix}`](signal, options), along(false));
  expectNear(cast(fft[`irfft${suffix}`](along(true), { ...options, lengths }), 'complex128'), signal);
});

test('irfft makes an even length by default, and pads or crops the spectrum to a given one', () => {
  expectNear(fft.irfft(f64([4, 0, 0])), [1, 1, 1, 1]);
  expectNear(fft.irfft(f64([6]), { length: 3 }), [2, 2, 2]);
  expectNear(fft.irfft(f64([3, 1, 9]), { length: 2 }), [2, 1]);
});

test('single precision stays single, and empty input gives zeros', () => {
  expectNear(fft.rfft(zeros([0]), { length: 4 }), zeros([3], { dtype: 'complex64' }), 0);
  expectNear(fft.irfft(zeros([0]), { length: 4 }), zeros([4]), 0);
  expect(fft.fft(zeros([0, 4])).shape).toEqual([0, 4]);
});

test('samples that are cropped get no gradient', () => {
  const first = (x) => slice(fft.irfft(fft.rfft(x, { length: 3 }), { length: 3 }), 1);
  expectNear(grad(first)(f64([1, 2, 3, 4])), [0, 1, 0, 0]);
});

test('frequencies and shifts', () => {
  expect(fft.fftfreq(4, { spacing: 0.5 }).toArray()).toEqual([0, 0.5, -1, -0.5]);
  const odd = fft.fftfreq(5, { spacing: 0.2, dtype: 'float64' });
  expectNear(fft.fftshift(odd), [-2, -1, 0, 1, 2]);
  expectNear(fft.ifftshift(fft.fftshift(odd)), odd);
  expect(fft.rfftfreq(4).toArray()).toEqual([0, 0.25, 0.5]);
  expectNear(
    fft.fftshift(
      f64([
        [1, 2],
        [3, 4],
      ]),
    ),
    [
      [4, 3],
      [2, 1],
    ],
  );
  expectNear(
    fft.fftshift(
      f64([
        [1, 2],
        [3, 4],
      ]),
      { axes: -1 },
    ),
    [
      [2, 1],
      [4, 3],
    ],
  );
  expect([zeros([]), zeros([0])].map((x) => fft.fftshift(x).shape)).toEqual([[], [0]]);
});

test.each([
  [() => fft.rfft(zeros([4]), { length: 0 }), ArgumentError, 'from 1 up'],
  [() => fft.irfft(zeros([4]), { length: 0 }), ArgumentError, 'from 1 up'],
  [() => fft.irfft(zeros([1])), ShapeError, 'no points'],
  [() => fft.fft(zeros([0])), ShapeError, 'no points'],
  [() => fft.fft(zeros([])), ShapeError, 'out of range'],
  [() => fft.fftn(zeros([])), ShapeError, 'one or more axes'],
  [() => fft.fft(zeros([2]), { length: 2 ** 40 }), ArgumentError, 'the longest length'],
  [() => fft.fft(zeros([2]), { n: 2 }), ArgumentError, 'the options are length'],
  [() => fft.fft(zeros([2]), { norm: 'unit' }), ArgumentError, 'ortho'],
  [() => fft.fft2(zeros([2, 2]), { axes: [0, 0] }), ShapeError, 'twice'],
  [() => fft.fft2(zeros([2, 2]), { lengths: [2] }), ArgumentError, '2 axes but 1 lengths'],
  [() => fft.fftn(zeros([2, 2]), { lengths: 2 }), ArgumentError, 'must be an array'],
  [() => fft.rfft(zeros([2], { dtype: 'complex64' })), DTypeError, 'float32 or float64'],
  [() => fft.fftfreq(0), ArgumentError, 'from 1 up'],
  [() => fft.fftfreq(2, { spacing: 0 }), ArgumentError, 'cannot be 0'],
])('bad arguments %#', (call, kind, message) => {
  expect(call).toThrow(kind);
  expect(call).toThrow(message);
});
