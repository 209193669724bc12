import * as tf from 'tapeflow';
import { checkGradients } from 'tapeflow/testing';
import { describe, expect, test } from 'vitest';
import { expectError, expectNoLeak } from '../support/checks.js';

const f64 = (data) => tf.tensor(data, { dtype: 'float64' });
const normal = (shape, dtype: any = 'float64', seed = 0): any => new tf.Rng(seed).normal(shape, { dtype });

/** The sine, with a gradient that `spoil` may change. */
const sine = (spoil = (g) => g) =>
  tf.customGradient((x: any) => ({ value: tf.sin(x), gradient: (dy) => spoil(dy.mul(tf.conj(tf.cos(x)))) }));

describe('a wrong rule', () => {
  test.for(['float64', 'float32'])('is caught in %s when it is a thousandth off, in either mode', (dtype) => {
    for (let seed = 0; seed < 10; seed++) {
      // Near a crest, a thousandth of the slope is less than float32 can resolve.
      const x = normal([[], [3], [4, 5], [300]][seed % 4], dtype, seed).tanh();
      checkGradients(sine(), [x]);
      for (const mode of ['reverse', 'forward'] as const) {
        const wrong = sine((g) => g.mul(seed % 2 ? 1.001 : 0.999));
        expectError(() => checkGradients(wrong, [x], { modes: [mode] }), 'GRADIENT', `order 1 in ${mode} mode.* ± `);
      }
    }
  });

  test.for(['float16', 'bfloat16'])('is caught when it is half the truth in %s', (dtype) => {
    const x = tf.tensor([0.25, -0.5, 1], { dtype: dtype as any });
    checkGradients(sine(), [x]);
    expectError(
      () =>
        checkGradients(
          sine((g) => g.mul(0.5)),
          [x],
        ),
      'GRADIENT',
      'finite differences give',
    );
  });

  test.for([0, 1, 5.25])('is reported with the right slope where differences have no error at all, at %d', (at) => {
    const wrong = tf.customGradient((x: any) => ({ value: x.mul(2), gradient: (dy) => dy.mul(3) }));
    expectError(() => checkGradients(wrong, [f64(at)]), 'GRADIENT', 'is 3, but finite differences give 2 ±');
  });

  test('is reported by its worst element, with both values', () => {
    const wrong = sine((g) =>
      g.mul(
        f64([
          [1, 1.01],
          [2, 1],
        ]),
      ),
    );
    const check = () =>
      checkGradients(
        ({ w }) => ({ y: wrong(w) }),
        [
          {
            w: f64([
              [0, 0],
              [0, 0],
            ]),
          },
        ],
      );
    const message = 'd result.y[1, 0] / d args[0].w[1, 0] is 2, but finite differences give 1 ±';
    expect(check).toThrow(message);
  });

  test('is found in one element of ten thousand', () => {
    const factors = new Float64Array(10_000).fill(1).fill(1.001, 7777, 7778);
    const wrong = sine((g) => g.mul(tf.tensor(factors)));
    expect(() => checkGradients((x) => wrong(x).sum(), [normal([10_000]).mul(0.1)])).toThrow('d args[0][7777] is');
  });

  test.for([1e-8, 1e8])('is caught in a function of size %d', (size) => {
    const x = normal([4]);
    checkGradients((x) => sine()(x).mul(size), [x]);
    expect(() => checkGradients((x) => sine((g) => g.mul(1.001))(x).mul(size), [x])).toThrow(tf.GradientError);
  });

  test.for([NaN, Infinity, 0])('is caught when it gives %d', (factor) => {
    expect(() =>
      checkGradients(
        sine((g) => g.mul(factor)),
        [f64([0.5])],
      ),
    ).toThrow(`[0] is ${factor}, but`);
  });

  test.for([2, 3])('is caught at order %d, and not before', (order) => {
    // Each is exp, with one level of its gradient cut off from x.
    const frozen = tf.customGradient((x: any) => ({
      value: tf.exp(x),
      gradient: (dy) => dy.mul(tf.stopGradient(tf.exp(x))),
    }));
    const above = tf.customGradient((x: any) => ({ value: tf.exp(x), gradient: (dy) => dy.mul(frozen(x)) }));
    const [f, x] = [order === 2 ? frozen : above, f64([0.5, -1])];
    checkGradients(f, [x], { order: order - 1 });
    expect(() => checkGradients(f, [x], { order })).toThrow(`at order ${order} in reverse over reverse`);
  });

  test('is caught when it lacks a conjugate', () => {
    const z = tf.tensor([0.5, 0.75, -1, 0.25], { dtype: 'complex128', shape: [2] });
    checkGradients(sine(), [z], { order: 2 });
    const wrong = tf.customGradient((x: any) => ({ value: tf.sin(x), gradient: (dy) => dy.mul(tf.cos(x)) }));
    expect(() => checkGradients(wrong, [z])).toThrow(/d result\[\d\]\.(re|im) \/ d args\[0\]\[\d\]\.(re|im)/);
  });

  test('is caught when its slices go to the wrong rows', () => {
    const lookUp = (rows) =>
      tf.customGradient((table: any) => ({
        value: tf.gather(table, [2, 0, 2]),
        gradient: (dy) => new tf.IndexedSlices(dy, tf.tensor(rows, { dtype: 'int32' }), table.shape),
      }));
    checkGradients(lookUp([2, 0, 2]), [normal([3, 2])], { order: 2 });
    expect(() => checkGradients(lookUp([2, 0, 1]), [normal([3, 2])])).toThrow(tf.GradientError);
  });

  test('is caught beside a kink, and at one if its slope is outside those of the two sides', () => {
    const ramp = (atZero, above) =>
      tf.customGradient((x: any) => ({
        value: tf.relu(x),
        gradient: (dy) => tf.where(tf.equal(x, 0), dy.mul(atZero), tf.where(tf.greater(x, 0), dy.mul(above), 0)),
      }));
    for (const slope of [0, 0.5, 1]) checkGradients(ramp(slope, 1), [f64([0, 1])]);
    expect(() => checkGradients(ramp(1.5, 1), [f64([0, 1])])).toThrow('is 1.5, but');
    expect(() => checkGradients(ramp(0, 1.001), [f64([0, 1e-6])])).toThrow('is 1.001, but');
  });
});

describe('right gradients', () => {
  const kinked = {
    relu: (x) => tf.relu(x),
    abs: (x) => tf.abs(x).mul(x.add(1)),
    max: (x) => tf.max(x, { axis: 1 }),
    maximum: (x) => tf.maximum(x, tf.flip(x)).square(),
    sortedPairs: (x) => tf.sort(x.reshape([4, 2])).sin(),
    pooling: (x) => tf.nn.maxPool2d(x.reshape([1, 2, 4, 1]), { size: 2, stride: 1 }),
    network: (x) => tf.relu(tf.relu(x).matmul(tf.transpose(x))).sum(),
  };

  // The elements are ties and zeros, exactly or within a distance that is near a step of the differences.
  test.for(['float64', 'float32'] as const)('raise no alarm at or near kinks in %s', (dtype) => {
    const rng = new tf.Rng(1);
    const alarms = [];
    for (const [name, f] of Object.entries(kinked)) {
      for (const distance of [0, 1e-12, 1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1]) {
        const x = tf.round(rng.normal([2, 4], { dtype })).add(rng.normal([2, 4], { dtype, std: distance }));
        try {
          checkGradients(f, [x]);
        } catch (error) {
          alarms.push(`${name} within ${distance}: ${error.message}`);
        }
      }
    }
    expect(alarms).toEqual([]);
  });

  test('do raise one where two kinks meet, as the manual says', () => {
    expect(() => checkGradients((x) => tf.sort(x), [f64([1, 1, 1])])).toThrow('is 1, but finite differences give 0');
  });

  test.for(['float64', 'float32'] as const)('pass where %s is steep, large or near the edge of a domain', (dtype) => {
    const at = (...data) => [tf.tensor(data, { dtype })] as [any];
    checkGradients((x) => tf.log(x), at(1e-3, 1, 1e6), { order: 2 });
    checkGradients((x) => tf.sqrt(x), at(1e-4, 1e10));
    checkGradients((x) => tf.sin(x.mul(50)), at(0.3, -1));
    checkGradients((x) => tf.exp(x), at(-30, 0, 30), { order: 2 });
    checkGradients((x) => x.add(1e4).sub(1e4), at(0.3));
    checkGradients((x) => tf.sigmoid(x), at(-20, 0, 20), { order: 2 });
  });

  test('pass where a result is nothing but what cancellation leaves', () => {
    const residue = (y) =>
      y
        .add(2 ** 24)
        .sub(2 ** 24)
        .sub(y)
        .mul(2 ** -28);
    for (const at of [0.3, 0.55, 0.9, 1.1, 1.7])
      checkGradients((x) => [residue(x.mul(0.7)), tf.onesLike(x)], [f64(at)]);
  });

  test('pass through trees, with other arguments left alone', () => {
    const f = ({ a, bs }, rows, scale) => [tf.gather(a, rows).mul(bs[0]), { n: rows, s: bs[1].exp().mul(scale) }];
    const tree = { a: normal([3, 2]), bs: [normal([2]), normal([])] };
    checkGradients(f, [tree, tf.tensor([2, 2], { dtype: 'int32' }), 3], { order: 2 });
    checkGradients((x) => x.sin(), [tf.zeros([0, 2])], { order: 2 });
  });

  test('pass through variables, which keep their values', () => {
    const w = tf.variable(f64([0.5, -1]));
    checkGradients(() => w.sin().mul(w), [w] as any, { order: 2 });
    expect(() => checkGradients((v) => sine((g) => g.mul(2))(v), [w])).toThrow(tf.GradientError);
    expect(w.toArray()).toEqual([0.5, -1]);
  });

  test('pass through a layer', () => {
    const layer = new tf.nn.Linear(3, 2, { rng: new tf.Rng(0) });
    const x = normal([4, 3], 'float32');
    checkGradients((model, x) => model.call(x).tanh(), [layer, x], { order: 2 });
    expect(() => checkGradients((model) => sine((g) => g.mul(2))(model.call(x)), [layer])).toThrow(
      /d args\[0\]\.\w+\[/,
    );
  });
});

test('it leaves nothing alive, whether it passes or throws', () => {
  const x = normal([3]);
  expectNoLeak(() => checkGradients(sine(), [x], { order: 2 }));
  expectNoLeak(() =>
    expect(() =>
      checkGradients(
        sine((g) => g.neg()),
        [x],
      ),
    ).toThrow(tf.GradientError),
  );
});

test('it refuses what it cannot check', () => {
  const [x, rng] = [f64([1]), new tf.Rng(0)];
  const check = checkGradients as any;
  expectError(() => check(tf.sin, x), 'ARGUMENT', 'args must be an array');
  expectError(() => check(() => x, [1]), 'ARGUMENT', 'no floating-point or complex tensor');
  expectError(() => check((x) => x.item(), [x]), 'ARGUMENT', 'must return a floating-point');
  expectError(() => check(async (x) => x, [x]), 'ARGUMENT', 'must be synchronous');
  expectError(() => check(tf.sin, [x], { order: 0 }), 'ARGUMENT', 'order must be');
  expectError(() => check(tf.sin, [x], { modes: [] }), 'ARGUMENT', 'modes must be');
  expectError(() => check(tf.sin, [x], { modes: ['backward'] }), 'ARGUMENT', "'reverse', 'forward'");
  expectError(() => check(tf.sin, [x], { step: 1 }), 'ARGUMENT', 'no option "step"');
  expectError(() => check(tf.log, [x.neg()]), 'GRADIENT', 'has a NaN');
  expectError(() => check(tf.sqrt, [f64([0])]), 'GRADIENT', 'not finite on both sides');
  expectError(() => check((x) => x.mul(rng.normal([], { dtype: 'float64' })), [x]), 'ARGUMENT', 'two results');
});
