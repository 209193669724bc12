import { alike, between, broadcasting, nonzero, positive, real, type Drawer } from '../operands.js';
import { cases, mapData } from '../record.js';

/** Within 0.75 of 0 in each part, which is clear of the poles and cuts at 1, i and π/2. */
const small: Drawer = (d, shape) => mapData(d.real(shape), (x) => x * 0.375);

export default [
  cases('Exp Expm1 Sin Cos Sinh Cosh Sigmoid', alike({ x: real })),
  cases('Log', alike({ x: positive })),
  cases('Log1p Tan Asin Acos Atan Tanh Asinh Atanh', alike({ x: small })),
  cases('Tanh Atan Asinh', alike({ x: nonzero })),
  cases('Acosh', alike({ x: between(1.25, 3) })),
  cases('Log Log1p Asin Acos Acosh Atanh', alike({ x: between(-3, 3) }), { dtypes: ['complex64', 'complex128'] }),
  cases('Atan2', broadcasting({ y: nonzero, x: real }), { convention: 'At the origin the gradient is 0.' }),
  cases('Atan2', broadcasting({ y: real, x: positive })),
  cases('TanhGrad SigmoidGrad', alike({ y: real, dy: real })),
];
