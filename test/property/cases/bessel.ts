import { alike, nonzero, positive, real } from '../operands.js';
import { cases } from '../record.js';

export default [
  cases('BesselJ0 BesselJ1 BesselI0 BesselI1', alike({ x: real })),
  cases('BesselI0e', alike({ x: nonzero }), { convention: 'At the origin the gradient is 0.' }),
  cases('BesselI1e', alike({ x: nonzero }), { convention: 'At 0 the second derivative is 0.' }),
  cases('BesselY0 BesselY1 BesselK0 BesselK1 BesselK0e BesselK1e', alike({ x: positive })),
];
