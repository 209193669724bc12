import { alike, between, positive, real, type Drawer } from '../operands.js';
import { cases, mapData } from '../record.js';

const around =
  (centre: number, reach: number): Drawer =>
  (d, shape) =>
    mapData(d.real(shape), (x) => centre + (x * reach) / 2);

export default [
  cases('Erf Erfc Dawsn FresnelCos FresnelSin', alike({ x: real })),
  cases('Erfinv', alike({ x: around(0, 0.875) })),
  cases('Ndtri', alike({ x: between(0.0625, 0.9375) })),
  cases('Expint', alike({ x: positive })),
  cases('Spence', alike({ x: around(1, 0.75) })),
];
