import { cases, type Draw } from '../record.js';

const axesOf = (op: string) => Number(/\d/.exec(op)?.[0] ?? 1);
const lengthsOf = (d: Draw, op: string) => d.ints(axesOf(op), 1, [6, 4, 3][axesOf(op) - 1]);
const batchOf = (d: Draw) => d.pick([], [], [2], [0]);

/** Now and then longer, for the kernel to crop. */
const atLeast = (d: Draw, lengths: number[]) => lengths.map((length) => length + (d.oneIn(3) ? 1 : 0));

export default [
  cases('FFT IFFT FFT2D IFFT2D FFT3D IFFT3D', (d, op) => ({ input: d.real([...batchOf(d), ...lengthsOf(d, op)]) })),
  cases('RFFT RFFT2D RFFT3D', (d, op) => {
    const fft_length = lengthsOf(d, op);
    return { input: d.real([...batchOf(d), ...atLeast(d, fft_length)]), fft_length, Tcomplex: d.complexDType };
  }),
  cases('IRFFT IRFFT2D IRFFT3D', (d, op) => {
    const fft_length = lengthsOf(d, op);
    const half = fft_length.with(-1, Math.floor(fft_length.at(-1) / 2) + 1);
    return { input: d.real([...batchOf(d), ...atLeast(d, half)]), fft_length, Treal: d.realDType };
  }),
];
