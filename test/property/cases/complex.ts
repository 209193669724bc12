import { alike, broadcasting, nonzero, real } from '../operands.js';
import { cases } from '../record.js';

const convention = 'At the origin the gradient is 0.';

export default [
  cases('Complex', (d) => ({ ...broadcasting({ real, imag: real })(d), Tout: d.complexDType })),
  cases('Real Imag', (d) => ({ input: d.real(), Tout: d.realDType })),
  cases('Conj', alike({ input: real })),
  cases('ComplexAbs', (d) => ({ x: d.nonzero(), Tout: d.realDType }), { convention }),
  cases('Angle', (d) => ({ input: d.nonzero(), Tout: d.realDType }), { convention }),
  cases('Sign', alike({ x: nonzero }), { convention }),
];
