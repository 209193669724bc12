// Functions to export, each with inputs for any batch size.
import { Rng, cond, grad, jit, nn, relu, scan, tensor, variable, vmap, zeros } from 'tapeflow';

const rng = new Rng(1);
const rows =
  (...shape) =>
  (batch) => ({ x: rng.normal([batch, ...shape]) });

export const MODELS = {
  convolutions() {
    const model = new nn.Sequential([
      new nn.Conv2d(2, 4, { size: 3, rng }),
      new nn.BatchNorm(4),
      relu,
      (x) => nn.maxPool2d(x, { size: 2 }),
      (x) => x.reshape([x.shape[0], -1]),
      new nn.Dropout(0.5, { rng }),
      (x) => x.matmul(weights),
    ]);
    const weights = variable(rng.normal([16, 3]));
    model.call(rows(6, 6, 2)(4).x);
    model.eval();
    return { f: ({ x }) => ({ logits: model.call(x) }), inputs: rows(6, 6, 2) };
  },

  attention() {
    const [embedding, norm] = [new nn.Embedding(10, 8, { rng }), new nn.LayerNorm(8)];
    const attention = new nn.MultiHeadAttention(8, { heads: 2, rng });
    return {
      f: ({ tokens }) => ({ y: attention.call(norm.call(embedding.call(tokens))) }),
      inputs: (batch) => ({
        tokens: tensor(Array.from({ length: batch }, (_, row) => [row % 10, 3, 9])).cast('int32'),
      }),
    };
  },

  recurrence() {
    const lstm = new nn.LSTM(3, 4, { rng });
    return { f: ({ x }) => ({ y: lstm.call(x).outputs }), inputs: rows(5, 3) };
  },

  'sizes that follow the batch': () => ({
    f: ({ x }) => ({
      flat: x.reshape([x.shape[0] * 3]),
      average: x.sum().div(x.shape[0] + 1),
      padded: zeros([x.shape[0], 3]).add(x),
    }),
    inputs: rows(3),
  }),

  'large constants, and a scalar input'() {
    const table = rng.normal([3, 100]);
    const ramp = () => tensor(Float32Array.from({ length: 100 }, (_, index) => index / 100));
    return {
      f: ({ x, scale }) => ({ y: x.matmul(table).add(ramp()).mul(scale) }),
      inputs: (batch) => ({ ...rows(3)(batch), scale: tensor(0.5) }),
    };
  },

  transforms() {
    const w = variable([1, 2, 3]);
    const inner = jit((x) => grad((y) => vmap((row) => row.mul(w).square())(y).sum())(x));
    return {
      f: ({ x }) => ({
        slopes: inner(x),
        chosen: cond(
          x.sum().greater(0),
          () => x.mul(w),
          () => x.sub(w),
        ),
        running: scan((total, column) => [total.add(column), total], zeros([x.shape[0]]), x.transpose())[1],
      }),
      inputs: rows(3),
    };
  },
};
