// A Wasserstein GAN learns a ring of eight clusters. Its gradient penalty is a loss made of a gradient.
//   npx tsx examples/wgan.ts [--steps N] [--picture FILE]
import { program } from 'commander';
import { Adam, GradientTape, ProgressBar, Rng, arange, cosineDecay, grad, jit, nn, norm, relu, stack } from 'tapeflow';
import type { Tensor } from 'tapeflow';
import { check, count } from './support/command.js';
import { plot } from './support/plot.js';

const options = program
  .option('--steps <count>', "the generator's steps", count, 3000)
  .option('--picture <file>', 'where to draw', 'examples/out/wgan.svg')
  .parse()
  .opts<{ steps: number; picture: string }>();
const [CLUSTERS, SPREAD, BATCH, CRITIC_STEPS, PENALTY] = [8, 0.1, 128, 5, 0.1];

const rng = new Rng(0);
const angles = arange(CLUSTERS).mul((2 * Math.PI) / CLUSTERS);
const centres = stack([angles.cos(), angles.sin()], { axis: 1 }).mul(2);
const real = (size: number) =>
  centres.gather(rng.integers([size], { max: CLUSTERS })).add(rng.normal([size, 2], { std: SPREAD }));

function network(inputs: number, outputs: number) {
  const hidden = (size: number) => [new nn.Linear(size, 64), relu];
  return new nn.Sequential([...hidden(inputs), ...hidden(64), ...hidden(64), new nn.Linear(64, outputs)]);
}
const [generator, critic] = [network(2, 2), network(2, 1)];
const fake = (size: number) => generator.call(rng.normal([size, 2]));

/** A compiled step that lowers `loss` by changing one network. */
function trainer(model: nn.Sequential, steps: number, loss: () => Tensor) {
  const optimizer = new Adam(model, { learningRate: cosineDecay(2e-3, { steps }), beta1: 0.5, beta2: 0.9 });
  return jit(() => {
    const tape = new GradientTape();
    const value = tape.record(loss);
    optimizer.step(tape.gradient(value, model));
    return value;
  });
}

const slopeOfCritic = grad((points: Tensor) => critic.call(points).sum());
const criticStep = trainer(critic, options.steps * CRITIC_STEPS, () => {
  const [reals, fakes] = [real(BATCH), fake(BATCH)];
  const between = reals.add(fakes.sub(reals).mul(rng.uniform([BATCH, 1])));
  const penalty = norm(slopeOfCritic(between), { axis: 1 }).sub(1).square().mean();
  return critic.call(fakes).mean().sub(critic.call(reals).mean()).add(penalty.mul(PENALTY));
});
const generatorStep = trainer(generator, options.steps, () => critic.call(fake(BATCH)).mean().neg());

const progress = new ProgressBar(options.steps);
for (let step = 0; step < options.steps; step++) {
  for (let round = 1; round < CRITIC_STEPS; round++) criticStep();
  progress.tick({ critic: criticStep(), generator: generatorStep() });
}

const samples = fake(1000);
const dots = (label: string, points: Tensor) =>
  ({ label, kind: 'dots', x: points.slice(':', 0), y: points.slice(':', 1) }) as const;
await plot(options.picture, 'A Wasserstein GAN', [dots('real', real(1000)), dots('generated', samples)], 340);

const distances = norm(samples.expandDims({ axis: 1 }).sub(centres), { axis: -1 });
const shares = distances
  .less(3 * SPREAD)
  .cast('float32')
  .mean({ axis: 0 });
console.log(`share of samples in each cluster: ${[...shares.data()].map((share) => share.toFixed(2)).join(' ')}`);
console.log(`in any cluster: ${shares.sum().item().toFixed(2)}`);
check(shares.min().item() > 0.04, 'no cluster should be left out');
check(shares.sum().item() > 0.6, 'most samples should be in a cluster');
