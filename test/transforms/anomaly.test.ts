// What detectAnomaly lets pass, and whom it blames among derivatives.
import * as tf from 'tapeflow';
import { detectAnomaly, grad, hvp, jit, jvp, linalg, nn, onesLike, special, tensor, vmap, where } from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { expectError, expectNoLeak } from '../support/checks.js';

const point = () => tensor([0, 0, 0, -1, 0, 2], { shape: [2, 3] });
const visible = () => tensor([true, false, true, false, false, true], { shape: [2, 3] });
const masked = (x) => where(visible(), x, -Infinity);
const labels = () => tensor([0, 2], { dtype: 'int32' });

const SOUND = {
  'a masked softmax': (x) => masked(x).softmax().square(),
  'an added mask': (x) =>
    x
      .add(masked(tf.zerosLike(x)))
      .softmax({ axis: -1 })
      .square(),
  'a masked logsumexp': (x) => masked(x).logsumexp({ axis: 1 }),
  'a logsumexp of nothing': (x) => masked(x).logsumexp({ axis: 0 }).exp(),
  'a running logsumexp': (x) => tf.cumulativeLogsumexp(masked(x), { axis: 1, exclusive: true }).exp(),
  logaddexp: (x) => tf.logaddexp(masked(x), masked(x.mul(2))).exp(),
  'a masked max': (x) => masked(x).max({ axis: 1 }),
  'a masked topk': (x) => tf.topk(masked(x), 1).values,
  'a masked sort': (x) => tf.sort(masked(x)).exp(),
  'a masked loss': (x) => nn.crossEntropy({ logits: masked(x), labels: labels() }),
  'a masked loss with soft labels': (x) => nn.crossEntropy({ logits: masked(x), labels: tf.oneHot(labels(), 3) }),
  'an empty segment': (x) => tf.segmentMax(x, [0, 2]).exp(),
  'an empty max': (x) => x.slice(':0').max({ axis: 0 }).exp().add(x),
  'a one-sided clip': (x) => x.clip(0.5, null).add(x.clip(-Infinity, Infinity)),
  'a root behind a guard': (x) => where(x.greater(0), x, 0).sqrt(),
  'products with zeros': (x) => x.prod({ axis: 1 }).add(x.cumprod().sum()),
  'powers of zero': (x) => x.pow(0).add(x.pow(1)).add(x.pow(2)),
  'norms of zero': (x) => tf.addN([1, 2, 3, Infinity].map((ord) => x.norm({ axis: 1, ord }))).add(x.std({ axis: 1 })),
  'quotients by zero': (x) => tf.divNoNan(x.exp(), x),
  xlogy: (x) => special.xlogy(tf.zerosLike(x), x.square()),
  'the origin of an angle': (x) => tf.atan2(x, x.square()).add(tf.hypot(x, x)),
  'Bessel functions at zero': (x) => special.j1(x).add(special.i1e(x)),
  'a singular matrix': (x) => linalg.det(x.slice(':', '1:')).add(linalg.pinv(x).sum()),
  'a singular matrix of three rows': (x) => linalg.det(x.transpose().matmul(x)),
  'a matrix norm': (x) => linalg.norm(x, { ord: 2, axis: [0, 1] }),
  quantiles: (x) => tf.median(x, { axis: 1 }).add(tf.quantile(x, 0.3)),
  'activations far out': (x) =>
    tf.addN([nn.softplus, nn.gelu, nn.mish, nn.silu, nn.logSigmoid, nn.elu].map((f) => f(x.mul(500)))),
  'a loss far out': (x) => nn.binaryCrossEntropy({ logits: x.mul(500), labels: visible().cast('float32') }),
  'a loop': (x) => tf.scan((carry, row) => [carry.add(row.logsumexp()), carry], tensor(0), masked(x))[0],
};

describe('gives no false alarm', () => {
  test.each(Object.entries(SOUND))('for %s', (_, f) => {
    const total = (x) => f(x).sum();
    const derivatives = (x) => [
      jit(grad(total))(x),
      jvp(f, x, onesLike(x))[1],
      hvp(total, x, onesLike(x)),
      grad((y) => grad(total)(y).square().sum())(x),
      vmap(grad(total))(tf.stack([x, x])),
    ];
    const found = detectAnomaly(() => derivatives(point()));
    expect(found.map((each) => each.data().every(Number.isFinite))).toEqual([true, true, true, true, true]);
  });

  test('for attention with a query that sees nothing', () => {
    const attention = new nn.MultiHeadAttention(3, { heads: 1, rng: new tf.Rng(0) });
    const mask = tensor([false, false, true, true], { shape: [2, 2] });
    const slope = () => grad((x) => attention.call(x, { mask, causal: true }).sum())(point());
    expect(detectAnomaly(slope).toArray()).toEqual(slope().toArray());
  });

  test('for a step with gradients of zero', () => {
    const w = tf.variable([1, 2]);
    const optimizer = new tf.Adam(w);
    detectAnomaly(() => optimizer.step(tf.clipByGlobalNorm(tf.zeros([2]), 1)));
    expect(w.toArray()).toEqual([1, 2]);
  });
});

describe('still finds', () => {
  const expectAlarm = (fn, message) => expectNoLeak(() => expectError(() => detectAnomaly(fn), 'ANOMALY', message));

  test('a line that is all masked', () => {
    expectAlarm(() => masked(point()).softmax({ axis: 0 }), /Softmax.*NaN in the forward pass, from an input/);
  });

  test('a NaN behind an infinity', () => expectAlarm(() => tensor([Infinity, -1]).sqrt(), /Sqrt.*gave NaN/));

  test('the op where a tangent went wrong', () => {
    const f = (x) => x.sqrt().sin().mul(2);
    expectAlarm(() => jvp(f, tensor(0), tensor(1)), /forward derivative of Sqrt.*infinity.*anomaly.test.ts:\d+/);
  });

  test('the op whose infinity got through, and not one that was masked', () => {
    const f = (x) =>
      x
        .mul(3)
        .pow(0.5)
        .add(where(x.greater(0), x, 0).sqrt());
    expectAlarm(() => grad(f)(tensor(0)), /backward pass of Pow/);
  });

  test('an op in the body of a loop', () => {
    const f = (xs) => tf.scan((carry, x) => [carry.add(x.sqrt()), carry], tensor(0), xs)[0];
    expectAlarm(() => grad(f)(tensor([1, 0])), /backward pass of Sqrt/);
  });

  test('gradients that overflow only when they are added', () => {
    expectAlarm(() => grad((x) => x.mul(3e38).add(x.mul(3e38)))(tensor(0)), /overflowed/);
  });
});
