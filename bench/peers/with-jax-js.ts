/**
 * The workloads in jax-js on its WebAssembly backend: each step is one jitted function, and the one-op workload is eager.
 * A function consumes its arguments there, and `.ref` keeps one for later.
 */
import { readFileSync } from 'node:fs';
import { defaultDevice, grad, init, jit, jvp, lax, nn, numpy as np, tree, valueAndGrad, vmap } from '@jax-js/jax';
import {
  ADAM,
  CHAIN_LENGTH,
  HEADS,
  NORM_EPSILON,
  SGD_RATE,
  causalMask,
  type RawArray,
  type WorkloadData,
} from '../child/data.js';
import { serve, type Step } from '../child/serve.js';

await init('wasm');
defaultDevice('wasm');

type Model = (params: np.Array[], x: np.Array) => np.Array;

const load = ({ values, shape }: RawArray): np.Array =>
  np.array(values as Float32Array<ArrayBuffer>, { shape, dtype: values instanceof Int32Array ? np.int32 : np.float32 });
const read = (x: np.Array): number => x.dataSync()[0];
const squaredNorm = (arrays: np.Array[]): np.Array => arrays.map((x) => np.square(x).sum()).reduce((a, b) => a.add(b));

function crossEntropy(logits: np.Array, labels: np.Array): np.Array {
  const [examples, classes] = logits.shape;
  return nn
    .logSoftmax(logits)
    .mul(nn.oneHot(labels.reshape([-1]), classes))
    .sum()
    .mul(-1 / examples);
}

function perceptron(params: np.Array[], x: np.Array): np.Array {
  for (let i = 0; i < params.length; i += 2) x = np.dot(i > 0 ? nn.relu(x) : x, params[i]).add(params[i + 1]);
  return x;
}

function convnet(params: np.Array[], images: np.Array): np.Array {
  let x = images.transpose([0, 3, 1, 2]);
  for (const i of [0, 2]) {
    x = lax.conv(x, params[i], [1, 1], 'SAME').add(params[i + 1].reshape([-1, 1, 1]));
    x = lax.reduceWindow(nn.relu(x), np.max, [2, 2], [2, 2]);
  }
  return perceptron(params.slice(4), x.transpose([0, 2, 3, 1]).reshape([x.shape[0], -1]));
}

function transformer(params: np.Array[], tokens: np.Array): np.Array {
  const [batch, length] = tokens.shape;
  const norm = (x: np.Array, [scale, shift]: np.Array[]): np.Array =>
    nn.standardize(x, -1, { epsilon: NORM_EPSILON }).mul(scale).add(shift);
  let x = np
    .take(params[0], tokens, 0)
    .add(params[1])
    .reshape([batch * length, -1]);
  for (const block of [params.slice(2, 14), params.slice(14, 26)]) {
    const h = norm(x.ref, block);
    const [q, k, v] = block
      .slice(2, 5)
      .map((w) => np.dot(h.ref, w).reshape([batch, length, HEADS, -1]).transpose([0, 2, 1, 3]));
    h.dispose();
    // Its own dotProductAttention needs Node 22.
    const scores = np.matmul(q.mul(q.shape[3] ** -0.5), k.transpose([0, 1, 3, 2])).add(load(causalMask(length)));
    x = x.add(np.dot(np.matmul(nn.softmax(scores), v).transpose([0, 2, 1, 3]).reshape(x.shape), block[5]));
    x = x.ref.add(perceptron(block.slice(8), norm(x, block.slice(6))));
  }
  return np.dot(norm(x, params.slice(26)), params[28]);
}

function train(model: Model, data: WorkloadData): Step {
  const { learningRate, beta1, beta2, epsilon } = ADAM;
  const update = jit((state: np.Array[][], [x, labels]: np.Array[], rate: np.Array, scaledEpsilon: np.Array) => {
    const lossOf = (params: np.Array[]): np.Array => crossEntropy(model(params, x), labels);
    const [loss, gradients] = valueAndGrad(lossOf)(state.map(([p]) => p.ref));
    const next = state.map(([p, m, v], i) => {
      m = m.mul(beta1).add(gradients[i].ref.mul(1 - beta1));
      v = v.mul(beta2).add(np.square(gradients[i]).mul(1 - beta2));
      return [p.sub(m.ref.mul(rate.ref).div(np.sqrt(v.ref).add(scaledEpsilon.ref))), m, v];
    });
    return { next, loss };
  });
  const batch = data.inputs.map(load);
  const params = data.params.map(load).map((p) => (p.ndim === 4 ? p.transpose([3, 2, 0, 1]) : p));
  let state = params.map((p) => [p, np.zeros(p.shape), np.zeros(p.shape)]);
  let count = 0;
  return () => {
    const root = Math.sqrt(1 - beta2 ** ++count);
    const { next, loss } = update(state, tree.ref(batch), (learningRate * root) / (1 - beta1 ** count), epsilon * root);
    state = next;
    return read(loss);
  };
}

function evaluating(f: (params: np.Array[], inputs: np.Array[]) => np.Array, data: WorkloadData): Step {
  const [compiled, params, inputs] = [jit(f), data.params.map(load), data.inputs.map(load)];
  return () => read(compiled(tree.ref(params), tree.ref(inputs)));
}

function perExample(params: np.Array[], [images, labels]: np.Array[]): np.Array {
  const gradient = grad((p: np.Array[], x: np.Array, label: np.Array) =>
    crossEntropy(perceptron(p, x.reshape([1, -1])), label),
  );
  return vmap((x: np.Array, label: np.Array) => np.sqrt(squaredNorm(gradient(params, x, label))))(
    images,
    labels,
  ).mean();
}

function hvp(params: np.Array[], [x, labels, ...direction]: np.Array[]): np.Array {
  const [gradients, product] = jvp(
    grad((p: np.Array[]) => crossEntropy(perceptron(p, x), labels)),
    [params],
    [direction],
  );
  tree.dispose(gradients);
  return squaredNorm(product);
}

const { dependencies } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8')) as {
  dependencies: Record<string, string>;
};

await serve(`jax-js ${dependencies['@jax-js/jax']}`, {
  op({ inputs }) {
    const a = load(inputs[0]);
    return () => {
      let x = a.ref;
      for (let i = 0; i < CHAIN_LENGTH; i++) x = x.add(a.ref);
      return read(x);
    };
  },
  tiny: (data) => train(perceptron, data),
  mlp: (data) => train(perceptron, data),
  cnn: (data) => train(convnet, data),
  transformer: (data) => train(transformer, data),
  sparse(data) {
    const update = jit((table: np.Array, [rows, targets]: np.Array[]) => {
      const [loss, gradient] = valueAndGrad((t: np.Array) => np.square(np.take(t, rows, 0).sub(targets)).sum())(
        table.ref,
      );
      return { next: table.sub(gradient.mul(SGD_RATE)), loss };
    });
    const batch = data.inputs.map(load);
    let table = load(data.params[0]);
    return () => {
      const { next, loss } = update(table, tree.ref(batch));
      table = next;
      return read(loss);
    };
  },
  'per-example': (data) => evaluating(perExample, data),
  hvp: (data) => evaluating(hvp, data),
});
