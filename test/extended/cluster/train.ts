// Trains a model with an embedding and BatchNorm, eagerly and under jit, and reports all of its state.
import { Adam, GradientTape, Rng, data, distribute, jit, nn, tensor, type Tensor } from 'tapeflow';

const group = distribute.init();
const dtype = 'float64';
type Batch = { tokens: Tensor<'int32'>; targets: Tensor<'float64'> };

function train(compile: (step: (batch: Batch) => void) => (batch: Batch) => void) {
  const source = new Rng(1);
  // The last batch has three examples: uneven shares for two workers, and none for the last of four.
  const examples = {
    tokens: source.uniform([35, 3], { max: 50 }).cast('int32'),
    targets: source.normal([35, 1], { dtype }),
  };
  const loader = new data.Loader(examples, { batchSize: 16, seed: 2, shard: group });
  // Each worker starts from other weights.
  const rng = new Rng(10 + group.rank);
  const model = {
    embedding: new nn.Embedding(50, 4, { rng, dtype }),
    norm: new nn.BatchNorm(4, { group, dtype }),
    head: new nn.Linear(4, 1, { rng, dtype }),
  };
  const optimizer = new distribute.SyncOptimizer(new Adam(model, { learningRate: 0.05, lazy: true }), group);
  const step = compile(({ tokens, targets }) => {
    const meanCount = group.allReduce(tensor(tokens.shape[0], { dtype }), { op: 'mean' });
    const tape = new GradientTape();
    const loss = tape.record(() => {
      const features = model.norm.call(model.embedding.call(tokens)).tanh().sum({ axis: 1 });
      return model.head.call(features).sub(targets).square().sum().div(meanCount);
    });
    optimizer.step(tape.gradient(loss, model));
  });
  const state = () =>
    [
      model.embedding.weight,
      model.norm.weight,
      model.norm.bias,
      model.norm.runningMean,
      model.norm.runningVariance,
      model.head.weight,
    ].flatMap((x) => [...x.data()]);
  const start = state();
  for (let epoch = 0; epoch < 3; epoch++) for (const batch of loader) step(batch);
  return { start, end: state() };
}

console.log(JSON.stringify({ rank: group.rank, eager: train((step) => step), jitted: train(jit) }));
