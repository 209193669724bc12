import { alike, broadcasting, nonzero, positive, real } from '../operands.js';
import { cases, mapData } from '../record.js';

/** Up to 4, with no imaginary part. Complex ones start at 1, since the kernel gives NaN for 0 to the power 0. */
const whole = (d, shape) =>
  mapData(d.between(shape, d.isComplex ? 1 : 0, 4), (x, index) => (d.isComplex && index % 2 === 1 ? 0 : Math.round(x)));

export default [
  cases('Square', alike({ x: real })),
  cases('Pow', broadcasting({ x: positive, y: real }), {
    convention: 'Where a real base is 0 or negative, the gradient of the exponent is 0.',
  }),
  cases('Pow', broadcasting({ x: real, y: whole }), { wrt: ['x'] }),
  cases('Sqrt Rsqrt', alike({ x: positive })),
  cases('Reciprocal Inv', alike({ x: nonzero })),
  cases('SqrtGrad', alike({ y: nonzero, dy: real })),
  cases('RsqrtGrad ReciprocalGrad InvGrad', alike({ y: real, dy: real })),
];
