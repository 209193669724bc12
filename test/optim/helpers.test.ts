import * as tf from 'tapeflow';
import { GradientTape, IndexedSlices, LBFGS, grad, jit, tensor, variable } from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { expectClose } from '../support/close.js';

const doubles = (data) => tensor(data, { dtype: 'float64' });
const repeated = () => new IndexedSlices(tensor([[1], [2], [-4]]), tensor([2, 2, 0], { dtype: 'int32' }), [3, 1]);

describe.each([
  ['eager', (f) => f],
  ['jit', jit],
])('%s', (_, compile) => {
  test('the global norm merges repeated rows and skips nulls', () => {
    expectClose(compile(tf.globalNorm)({ a: repeated(), b: [null, tensor([12])] }), 13, 1e-6);
    expect(compile(tf.globalNorm)({ a: null }).item()).toBe(0);
    expectClose(compile(tf.globalNorm)([tensor([{ re: 3, im: 4 }]), doubles(12)]), 13);
  });

  test('clipping by norm scales only what is too long', () => {
    const clip = compile(tf.clipByGlobalNorm);
    const { a, b, c } = clip({ a: repeated(), b: tensor([12]), c: null }, 6.5);
    expectClose([a.toDense().toArray(), b.toArray()], [-2, 0, 1.5, 6], 1e-6);
    expect(c).toBeNull();
    expect(clip(tensor([3, 4]), 10).toArray()).toEqual([3, 4]);
    expect(clip(tensor([0, 0]), 1).toArray()).toEqual([0, 0]);
  });

  test('clipping by value sees the sum of repeated rows', () => {
    const table = variable(tf.zeros([3, 1]));
    const optimizer = new tf.Adagrad(table, { learningRate: 1 });
    const { a, b } = compile((gradients) => {
      const clipped = tf.clipByValue(gradients, 2.5);
      optimizer.step(clipped.a);
      return clipped;
    })({ a: repeated(), b: tensor([-3, 1]) });
    expectClose([a.toDense().toArray(), b.toArray(), table.toArray()], [-2.5, 0, 2.5, -2.5, 1, 1, 0, -1], 1e-6);
  });

  test('a shared parameter counts once in the norm, and two with equal gradients twice', () => {
    const [w, u, v] = [variable(1), variable(1), variable(1)];
    const norms = compile(() => {
      const tape = new GradientTape();
      const loss = tape.record(() => u.add(v).mul(2).add(w));
      const gradients = tape.gradient(loss, { first: w, second: w, u, v });
      return [tf.globalNorm(gradients), tf.globalNorm(tf.clipByValue(gradients, 5))];
    })();
    expectClose(tf.stack(norms), [3, 3], 1e-6);
  });

  test('accumulated gradients are the mean, and start again', () => {
    const table = variable(tf.zeros([3, 1]));
    const accumulator = new tf.GradientAccumulator({ table, tied: table, bias: variable([0]) });
    const [add, take] = [compile((gradients) => accumulator.add(gradients)), compile(() => accumulator.take())];
    add({ table: repeated(), tied: repeated(), bias: tensor([3]) });
    add({ table: tf.ones([3, 1]), tied: tf.ones([3, 1]), bias: null });
    const mean = take();
    expectClose(
      [mean.table, mean.tied, mean.bias].map((x) => x.toArray()),
      [-1.5, 0.5, 2, -1.5, 0.5, 2, 1.5],
    );
    add({ table: null, tied: null, bias: tensor([7]) });
    expect(take().bias.toArray()).toEqual([7]);
    expect(take().bias.toArray()).toEqual([0]);
  });

  test('a moving average follows, and swaps in and out', () => {
    const w = variable(0);
    const average = new tf.MovingAverage({ w }, { decay: 0.75 });
    const step = compile(() => (w.assignAdd(4), average.update()));
    step();
    step();
    average.swap();
    expect(w.item()).toBe(2.75);
    average.swap();
    expect([w.item(), average.averages.w.item()]).toEqual([8, 2.75]);
  });

  test('mixed precision rounds the factors of products to bfloat16, forward and back, and nothing else', () => {
    const fine = 1 + 2 ** -10;
    const [x, w] = [tensor([[fine]]), variable([[3]])];
    const [loss, gradient] = compile(() => {
      const tape = new GradientTape();
      const loss = tape.record(() => tf.mixedPrecision(() => x.matmul(w).add(x).sum()));
      return [loss, tape.gradient(loss, w)];
    })();
    expect([loss.dtype, loss.item(), gradient.dtype, gradient.item()]).toEqual(['float32', 3 + fine, 'float32', 1]);
    expect(x.matmul(w).item()).toBe(3 * fine);
  });

  test('mixed precision convolves', () => {
    const rng = new tf.Rng(0);
    const [x, filter] = [rng.normal([2, 5, 5, 2]), rng.normal([3, 3, 2, 2])];
    const loss = (args) => tf.nn.conv2d(args[0], args[1]).sum();
    const mixed = compile(grad((args) => tf.mixedPrecision(() => loss(args))))([x, filter]);
    grad(loss)([x, filter]).forEach((exact, index) => {
      expectClose(mixed[index], exact, 0.05);
      expect(mixed[index].data()).not.toEqual(exact.data());
    });
  });
});

describe('L-BFGS', () => {
  test.each([false, true])("finds the floor of Rosenbrock's valley, jit %s", (compiled) => {
    const [x, y] = [variable(doubles(-1.2)), variable(doubles(1))];
    const loss = () => x.sub(1).square().add(y.sub(x.square()).square().mul(100));
    const result = new LBFGS({ x, y }, { tolerance: 1e-9 }).minimize(loss, { jit: compiled });
    expect(result.converged).toBe(true);
    expect(result.iterations).toBeLessThan(50);
    expectClose([x.item(), y.item(), result.loss], [1, 1, 0], 1e-8);
  });

  test('steps back from where the loss is not finite', () => {
    const x = variable(doubles(0.5));
    expect(new LBFGS(x).minimize(() => x.mul(100).sub(x.log())).converged).toBe(true);
    expectClose(x, 0.01, 1e-7);
  });

  test('says when it stopped short, and leaves frozen and unused parameters', () => {
    const params = { w: variable([3, -2]), unused: variable(1), frozen: variable(2, { trainable: false }) };
    const loss = () =>
      params.w
        .mul(tensor([1, 30]))
        .sub(params.frozen)
        .square()
        .sum();
    const result = new LBFGS(params).minimize(loss, { iterations: 1 });
    expect(result).toEqual({ iterations: 1, converged: false, loss: loss().item() });
    expect([params.unused.item(), params.frozen.item()]).toEqual([1, 2]);
  });

  test('refuses a loss that is no finite scalar', () => {
    const w = variable([-1, 1]);
    expect(() => new LBFGS(w).minimize(() => w.square())).toThrow(/scalar/);
    expect(() => new LBFGS(w).minimize(() => w.log().sum())).toThrow(/not finite/);
  });
});
