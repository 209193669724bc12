import { alike, between, broadcasting, nonzero, positive, real } from '../operands.js';
import { cases } from '../record.js';

export default [
  cases('Add AddV2 Sub Mul MulNoNan SquaredDifference', broadcasting({ x: real, y: real })),
  cases('Div RealDiv Xdivy', broadcasting({ x: real, y: nonzero })),
  cases('DivNoNan', broadcasting({ x: real, y: nonzero }), {
    convention: 'Where the divisor is 0, both gradients are 0.',
  }),
  cases('Xlogy', broadcasting({ x: real, y: positive })),
  cases('Xlog1py', broadcasting({ x: real, y: between(-0.75, 2) })),
  cases('Neg', alike({ x: real })),
  cases('AddN', (d) => {
    const shape = d.shape();
    return { inputs: Array.from({ length: d.int(1, 4) }, () => d.real(shape)) };
  }),
  cases('Cast', (d) => ({ x: d.real(), DstT: d.pick(d.realDType, d.complexDType) })),
  cases('Cast', (d) => ({ x: d.real(), DstT: d.pick('float32', 'complex64') }), { coarse: true }),
];
