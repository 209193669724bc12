// A physics-informed network: it learns the motion of a damped spring from its equation alone, with no data.
//   u'' + 2 d u' + w² u = 0,   u(0) = 1,   u'(0) = 0
//   npx tsx examples/physics-informed.ts [--steps N] [--picture FILE]
import { program } from 'commander';
import { LBFGS, grad, linspace, nn, tanh, vmap, type Tensor } from 'tapeflow';
import { check, count } from './support/command.js';
import { plot } from './support/plot.js';

const options = program
  .option('--steps <count>', 'the most steps of L-BFGS', count, 2000)
  .option('--picture <file>', 'where to draw', 'examples/out/physics-informed.svg')
  .parse()
  .opts<{ steps: number; picture: string }>();
const [DAMPING, FREQUENCY, END] = [0.3, 3, 6];
const dtype = 'float64';
type Real = Tensor<typeof dtype>;

const network = new nn.Sequential<typeof dtype>([
  new nn.Linear(1, 24, { dtype }),
  tanh,
  new nn.Linear(24, 24, { dtype }),
  tanh,
  new nn.Linear(24, 1, { dtype }),
]);

// These are functions of one moment. The factor, which is flat at 0, builds in the starting conditions.
const position = (t: Real): Real =>
  tanh(t.mul(2))
    .square()
    .mul(network.call(t.sub(END / 2).expandDims()).squeeze())
    .add(1);
const velocity = grad(position);
const acceleration = grad(velocity);
const residual = (t: Real) =>
  acceleration(t)
    .add(velocity(t).mul(2 * DAMPING))
    .add(position(t).mul(FREQUENCY ** 2));

const moments = linspace(0, END, 100, { dtype });
const loss = () => vmap(residual)(moments).square().mean();
const fit = new LBFGS(network, { history: 50 }).minimize(loss, { iterations: options.steps, jit: true });
console.log(`mean squared residual: ${fit.loss.toExponential(2)} after ${fit.iterations} steps`);

const t = linspace(0, END, 257, { dtype });
const damped = Math.sqrt(FREQUENCY ** 2 - DAMPING ** 2);
const phase = t.mul(damped);
const exact = phase
  .cos()
  .add(phase.sin().mul(DAMPING / damped))
  .mul(t.mul(-DAMPING).exp());
const learned = vmap(position)(t);
await plot(options.picture, 'A damped spring: position against time', [
  { label: 'exact solution', kind: 'line', x: t, y: exact },
  { label: 'network', kind: 'dashes', x: t, y: learned },
]);
const error = learned.sub(exact).abs().max().item();
console.log(`largest error: ${error.toExponential(2)}`);
check(error < 0.01, 'the network should be within 0.01 of the exact solution');
