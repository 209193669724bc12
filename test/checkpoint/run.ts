// A small training run with every kind of state. The checkpoint in format-1/ is one of these, so its tree must not change.
import { Adam, GradientTape, Rng, arange, cosineDecay, data, jit, nn, relu } from 'tapeflow';

/** The seed decides only where a run starts, so a restore must undo it. */
export function newRun(seed, compiler?) {
  const rng = new Rng(seed);
  const model = new nn.Sequential([
    new nn.Linear(2, 6, { rng }),
    new nn.BatchNorm(6),
    relu,
    new nn.Dropout(0.25, { rng }),
    new nn.Linear(6, 1, { rng }),
  ]);
  const optimizer = new Adam(model, { learningRate: cosineDecay(0.05, { steps: 30 }) });
  const x = arange(40).reshape([20, 2]).div(40);
  const loader = new data.Loader({ x, y: x.sum({ axis: 1, keepDims: true }) }, { batchSize: 4, seed });
  const update = (batch) => {
    const noisy = batch.x.add(rng.normal(batch.x.shape, { std: 0.01 }));
    const tape = new GradientTape();
    const loss = tape.record(() => model.call(noisy).sub(batch.y).square().mean());
    optimizer.step(tape.gradient(loss, model));
    return loss;
  };
  const step = compiler ? jit(update, { compiler }) : update;
  const state = { model, optimizer, rng, loader, losses: [] };
  const train = (steps) => {
    while (state.losses.length < steps) {
      for (const batch of loader) if (state.losses.push(step(batch).item()) === steps) break;
    }
  };
  return { state, train };
}
