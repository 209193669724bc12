// Fits a Gaussian process by its marginal likelihood: L-BFGS, with gradients through a Cholesky factor.
//   npx tsx examples/gaussian-process.ts [--picture FILE]
import { program } from 'commander';
import { LBFGS, Rng, concat, eye, linalg, linspace, tensor, variable, type Tensor } from 'tapeflow';
import { check } from './support/command.js';
import { plot } from './support/plot.js';

const options = program
  .option('--picture <file>', 'where to draw', 'examples/out/gaussian-process.svg')
  .parse()
  .opts<{ picture: string }>();
const dtype = 'float64';
type Real = Tensor<typeof dtype>;

// Noisy readings of a curve, with a gap in the middle.
const [rng, NOISE] = [new Rng(0), 0.2];
const curve = (x: Real): Real => x.sin().add(x.mul(2.3).cos().mul(0.5));
const x = concat([rng.uniform([60], { min: -6, max: -1, dtype }), rng.uniform([60], { min: 1.5, max: 6, dtype })]);
const y = curve(x).add(rng.normal(x.shape, { std: NOISE, dtype }));

// Logarithms keep all three positive.
const start = () => variable(tensor(0, { dtype }));
const logs = { amplitude: start(), length: start(), noise: start() };

function kernel(a: Real, b: Real): Real {
  const distances = a.expandDims({ axis: 1 }).sub(b).div(logs.length.exp());
  return logs.amplitude.mul(2).sub(distances.square().div(2)).exp();
}
const factor = () => linalg.cholesky(kernel(x, x).add(eye(x.size, { dtype }).mul(logs.noise.mul(2).exp())));

/** Minus the log of the marginal likelihood, but for a constant. */
function loss(): Real {
  const lower = factor();
  return linalg.solveTriangular(lower, y).square().sum().div(2).add(linalg.diagonal(lower).log().sum());
}
const fit = new LBFGS(logs).minimize(loss);
const found = Object.entries(logs).map(([name, log]) => `${name} ${log.exp().item().toFixed(3)}`);
console.log(`after ${fit.iterations} steps: ${found.join(', ')} (the true noise is ${NOISE})`);

const [grid, lower] = [linspace(-7, 7, 200, { dtype }), factor()];
const whitened = linalg.solveTriangular(lower, kernel(x, grid));
const mean = linalg.solveTriangular(lower, y).matmul(whitened);
const margin = logs.amplitude
  .mul(2)
  .exp()
  .sub(whitened.square().sum({ axis: 0 }))
  .sqrt()
  .mul(1.96);
await plot(options.picture, 'A Gaussian process', [
  { label: '95% band', kind: 'band', x: grid, y: mean.sub(margin), upper: mean.add(margin) },
  { label: 'prediction', kind: 'line', x: grid, y: mean },
  { label: 'true curve', kind: 'dashes', x: grid, y: curve(grid) },
  { label: 'readings', kind: 'dots', x, y },
]);

const covered = curve(grid).sub(mean).abs().less(margin).cast(dtype).mean().item();
console.log(`the band holds ${(100 * covered).toFixed(1)}% of the true curve`);
check(fit.converged, 'L-BFGS should converge');
check(Math.abs(logs.noise.exp().item() / NOISE - 1) < 0.2, 'the noise should be found to within a fifth');
check(covered >= 0.85, 'the band should hold most of the curve');
