/** The workloads in TensorFlow.js on its WebAssembly backend. */
import { createRequire } from 'node:module';
import type * as Tfjs from '@tensorflow/tfjs';
import type { Scalar, Tensor } from '@tensorflow/tfjs';
import {
  ADAM,
  CHAIN_LENGTH,
  HEADS,
  NORM_EPSILON,
  causalMask,
  type RawArray,
  type WorkloadData,
} from '../child/data.js';
import { serve, type Step } from '../child/serve.js';

// Its builds for Node are CommonJS.
const require = createRequire(import.meta.url);
const tf = require('@tensorflow/tfjs') as typeof Tfjs;
require('@tensorflow/tfjs-backend-wasm');
tf.enableProdMode();
if (!(await tf.setBackend('wasm'))) throw new Error('The wasm backend did not start');

type Model = (params: Tensor[], x: Tensor) => Tensor;

const load = ({ values, shape }: RawArray): Tensor => tf.tensor(values, shape);
const oneHot = (labels: Tensor, classes: number): Tensor =>
  tf.cast(tf.oneHot(tf.reshape(labels, [-1]), classes), 'float32');
const squaredNorm = (arrays: Tensor[]): Tensor => tf.addN(arrays.map((array) => tf.sum(tf.square(array))));
const stepping =
  (f: () => Tensor): Step =>
  () =>
    tf.tidy(() => f().dataSync()[0]);

const crossEntropy = (logits: Tensor, targets: Tensor): Scalar => tf.losses.softmaxCrossEntropy(targets, logits);

function perceptron(params: Tensor[], x: Tensor): Tensor {
  for (let i = 0; i < params.length; i += 2) {
    const activation = i + 2 < params.length ? 'relu' : 'linear';
    x = tf.fused.matMul({ a: x, b: params[i], bias: params[i + 1], activation });
  }
  return x;
}

function norm(x: Tensor, [scale, shift]: Tensor[]): Tensor {
  const centred = tf.sub(x, tf.mean(x, -1, true));
  const inverse = tf.rsqrt(tf.add(tf.mean(tf.square(centred), -1, true), NORM_EPSILON));
  return tf.add(tf.mul(tf.mul(centred, inverse), scale), shift);
}

function transformerOf([batch, length]: number[]): Model {
  const mask = load(causalMask(length));
  return (params, tokens) => {
    const [vocabulary, width] = params[0].shape;
    // The backend cannot differentiate a gather, so the lookup is a product.
    const embedded = tf.reshape(tf.matMul(oneHot(tokens, vocabulary), params[0]), [batch, length, width]);
    let x = tf.reshape(tf.add(embedded, params[1]), [-1, width]);
    for (const block of [params.slice(2, 14), params.slice(14, 26)]) {
      const h = norm(x, block);
      const [q, k, v] = block
        .slice(2, 5)
        .map((w) => tf.transpose(tf.reshape(tf.matMul(h, w), [batch, length, HEADS, -1]), [0, 2, 1, 3]));
      const weights = tf.softmax(tf.add(tf.matMul(tf.mul(q, (width / HEADS) ** -0.5), k, false, true), mask));
      x = tf.add(x, tf.matMul(tf.reshape(tf.transpose(tf.matMul(weights, v), [0, 2, 1, 3]), x.shape), block[5]));
      x = tf.add(x, perceptron(block.slice(8), norm(x, block.slice(6))));
    }
    return tf.matMul(norm(x, params.slice(26)), params[28]);
  };
}

function train(model: Model, data: WorkloadData): Step {
  const params = data.params.map((array) => tf.variable(load(array)));
  const [x, labels] = data.inputs.map(load);
  const targets = oneHot(labels, params.at(-1)!.shape.at(-1)!);
  const optimizer = tf.train.adam(ADAM.learningRate, ADAM.beta1, ADAM.beta2, ADAM.epsilon);
  return stepping(() => optimizer.minimize(() => crossEntropy(model(params, x), targets), true, params)!);
}

await serve(`TensorFlow.js ${tf.version_core}`, {
  op({ inputs }) {
    const a = load(inputs[0]);
    return stepping(() => {
      let x = a;
      for (let i = 0; i < CHAIN_LENGTH; i++) x = tf.add(x, a);
      return x;
    });
  },
  tiny: (data) => train(perceptron, data),
  mlp: (data) => train(perceptron, data),
  transformer: (data) => train(transformerOf(data.inputs[0].shape), data),
  // There is no vmap, so this is a loop.
  'per-example'(data) {
    const params = data.params.map(load);
    const [images, labels] = data.inputs.map(load);
    const [examples, targets] = [images, oneHot(labels, 10)].map((batch) => tf.split(batch, batch.shape[0]));
    const gradientNorm = (i: number): Tensor =>
      tf.sqrt(squaredNorm(tf.grads((...p) => crossEntropy(perceptron(p, examples[i]), targets[i]))(params)));
    return stepping(() => tf.mean(tf.stack(examples.map((_, i) => tf.tidy(() => gradientNorm(i))))));
  },
});
