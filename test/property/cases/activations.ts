import { alike, nonzero, real, type Drawer } from '../operands.js';
import { cases, mapData } from '../record.js';

/** From -8 to 8, and clear of 0 and 6. */
const wide: Drawer = (d, shape) => mapData(d.real(shape), (x) => Math.round(x * 8) / 2 + 0.25);

const sloped = (draw) => (d) => ({ ...draw(d), alpha: d.pick(0.25, 0, 1.5, -0.5) });

const flat = { convention: 'At a corner the gradient is 0.' };

export default [
  cases('Relu Relu6', alike({ features: wide }), flat),
  cases('ReluGrad Relu6Grad', alike({ gradients: real, features: wide })),
  cases('LeakyRelu', sloped(alike({ features: nonzero })), { convention: 'At 0 the slope is that of the left side.' }),
  cases('LeakyReluGrad', sloped(alike({ gradients: real, features: nonzero }))),
  cases('Elu Selu', alike({ features: nonzero }), { convention: 'At 0 the derivatives are those of the right side.' }),
  cases('EluGrad SeluGrad', alike({ gradients: real, outputs: nonzero })),
  cases('Softplus', alike({ features: real })),
  cases('SoftplusGrad', alike({ gradients: real, features: real })),
  cases('Softsign', alike({ features: nonzero }), { convention: 'At 0 the second derivative is 0.' }),
  cases('SoftsignGrad', alike({ gradients: real, features: nonzero })),
];
