// Every ordering of up to three transforms. Each test holds the outermost against finite differences, a loop or a plain
// call of what is inside it, which has a test of its own.
import fc from 'fast-check';
import * as tf from 'tapeflow';
import { arbitraries } from 'tapeflow/testing';
import { describe, expect, test } from 'vitest';
import { expectClose } from '../support/checks.js';

/** `x` is [3, 2] for one example. `w` is [3, 2], and the same for all. */
type Point = { x: any; w: any };
type Program = (point: Point) => any[];

const rows = (...numbers) => tf.tensor(numbers, { dtype: 'int32' });

// Only its rule can give it a derivative.
const sine = tf.customGradient((x: any) => ({
  value: tf.stopGradient(x).sin(),
  gradient: (dy) => dy.mul(tf.conj(x.cos())),
}));

const lookUp = tf.customGradient((table: any, scale: any) => ({
  value: tf.stopGradient(tf.gather(table, rows(2, 0, 2)).mul(scale)),
  gradient: (dy) => [
    new tf.IndexedSlices(dy.mul(scale), rows(2, 0, 2), table.shape),
    dy.mul(tf.gather(table, rows(2, 0, 2))),
  ],
}));

const PROGRAMS: Record<string, { f: Program; dtype?: any; isVariable?: boolean }> = {
  tensors: { f: ({ x, w }) => [tf.matmul(x, tf.transpose(w)).tanh().mul(x.sum()), tf.softmax(x.mul(w))] },
  variables: { f: ({ x, w }) => [x.mul(w).sin().mul(w), tf.gather(w, rows(1, 1)).exp()], isVariable: true },
  IndexedSlices: {
    isVariable: true,
    f: ({ x, w }) => {
      const tape = new tf.GradientTape();
      tape.watch(x);
      const loss = tape.record(() =>
        tf
          .gather(x, rows(0, 2, 0))
          .mul(tf.gather(w, rows(1, 1, 2)))
          .sin(),
      );
      const [dx, dw] = tape.gradient(loss, [x, w]) as tf.IndexedSlices<any>[];
      expect([dx, dw]).toEqual([expect.any(tf.IndexedSlices), expect.any(tf.IndexedSlices)]);
      return [dx.toDense().mul(x), dw.values.mul(tf.gather(x, dw.indices))];
    },
  },
  customGradient: {
    isVariable: true,
    f: ({ x, w }) => {
      const capturing = tf.customGradient((y: any) => ({ value: y.mul(w.cos()), gradient: (dy) => dy.mul(w.cos()) }));
      return [sine(x.mul(w)).mul(x), lookUp(w, x).sin(), lookUp(x, w).sin(), capturing(x.exp()).mul(x)];
    },
  },
  'ops with several outputs': {
    f: ({ x, w }) => {
      const [first, , last] = tf.unstack(x.mul(w));
      // The factors jump in sign where a column is zero below the diagonal, which the row of ones prevents.
      const above = tf.tensor([4, 0, 0, 4, 1, 1], { shape: [3, 2], dtype: x.dtype });
      const [q, r] = tf.raw.Qr({ input: tf.concat([above, x]) });
      const [, right] = tf.split(x, 2, { axis: 1 });
      return [first.mul(last).sin(), q.mul(r.sum()), right.exp().mul(w)];
    },
  },
  'complex numbers': {
    dtype: 'complex128',
    f: ({ x, w }) => [tf.matmul(tf.conj(x), tf.transpose(w)).mul(0.5).sin(), tf.abs(tf.fft.fft(sine(x)).add(9))],
  },
  'control flow': {
    isVariable: true,
    f: ({ x, w }) => {
      const step = (carry, row) => [carry.mul(row).add(w).sin(), carry.sum()] as [any, any];
      const [carry, sums] = tf.scan(step, w.cos(), x);
      // The sum is a multiple of 1/128, and finite differences must not carry it across the jump.
      const chosen = tf.cond(
        tf.greater(tf.stopGradient(x).sum(), 1 / 256),
        () => carry.mul(x),
        () => carry.exp(),
      );
      return [tf.recompute((y: any) => y.mul(w).tanh())(chosen), sums];
    },
  },
};

/** Arbitrary but fixed, with the dtype and shape of `like`. */
function weightsLike({ dtype, shape, size }) {
  const count = dtype.startsWith('complex') ? 2 * size : size;
  return tf.tensor(
    Array.from({ length: count }, (_, index) => Math.cos(1 + 2 * index)),
    { dtype, shape },
  );
}

const inner = (a, b) => (a.dtype.startsWith('complex') ? tf.real(tf.conj(a).mul(b)) : a.mul(b)).sum();
const lossOf = (f: Program) => (point: Point) => tf.addN(f(point).map((y) => inner(weightsLike(y), y)));
// It depends on the point, so that outer transforms see tangents move too.
const directionAt = ({ x, w }: Point): Point => ({ x: x.mul(0.5).cos(), w: weightsLike(w) });

/** The derivative along `directionAt`, from four points. */
function slopesOf(f: Program, point: Point): any[] {
  const [step, direction, start] = [2 ** -12, directionAt(point), point.w.mul(1)];
  const at = (distance: number) => {
    const [x, w] = [point.x.add(direction.x.mul(distance)), start.add(direction.w.mul(distance))];
    return f({ x, w: point.w instanceof tf.Variable ? point.w.assign(w) : w });
  };
  const [a, b, c, d] = [-2, -1, 1, 2, 0].map((steps) => at(steps * step));
  return a.map((_, index) =>
    c[index]
      .sub(b[index])
      .mul(8)
      .sub(d[index].sub(a[index]))
      .div(12 * step),
  );
}

interface Transform {
  apply(f: Program, compiled: Disposable[]): Program;
  /** Checks `got`, which it gave at the point. */
  check(got: any[], f: Program, point: Point): void;
}

const compiledBy = (compiler: 'graph' | 'xla'): Transform => ({
  apply: (f, compiled) => compiled[compiled.push(tf.jit(f, { compiler })) - 1] as any,
  check: (got, f, point) => expectClose(got, f(point), 1e-10),
});

const TRANSFORMS: Record<string, Transform> = {
  grad: {
    apply: (f) => (point) => Object.values(tf.grad(lossOf(f))(point)),
    check([dx, dw], f, point) {
      const direction = directionAt(point);
      const slopes = slopesOf((moved) => [lossOf(f)(moved)], point);
      expectClose(inner(dx, direction.x).add(inner(dw, direction.w)), slopes, 1e-7);
    },
  },
  jvp: {
    apply: (f) => (point) => tf.jvp(f, point, directionAt(point))[1],
    check: (got, f, point) => expectClose(got, slopesOf(f, point), 1e-7),
  },
  vmap: {
    apply: (f) => tf.vmap(f, { inAxes: [{ x: 0, w: null }] }),
    check(got, f, { x, w }) {
      const results = tf.unstack(x).map((example) => f({ x: example, w }));
      const want = results[0].map((_, index) => tf.stack(results.map((result) => result[index])));
      expect(got.map(({ shape }) => shape)).toEqual(want.map(({ shape }) => shape));
      expectClose(got, want, 1e-10);
    },
  },
  jit: compiledBy('graph'),
  xla: compiledBy('xla'),
};

const NAMES = ['grad', 'jvp', 'vmap', 'jit'];
const longer = (orders: string[][]) => orders.flatMap((order) => NAMES.map((name) => [...order, name]));
const SINGLES = longer([[]]);
const ORDERS = [...SINGLES, ...longer(SINGLES), ...longer(longer(SINGLES)), ['xla', 'grad'], ['xla', 'vmap', 'jvp']];
const settings = { seed: Number(process.env.LAWS_SEED ?? 1), numRuns: Number(process.env.LAWS_RUNS ?? 1) };

// A sweep would hide a leak.
tf.configure({ autoCollect: false });

describe.for(Object.keys(PROGRAMS))('through %s', (name) => {
  const { f, dtype = 'float64', isVariable } = PROGRAMS[name];

  test.for(ORDERS.map((order) => order.join(' of ')))('%s', (title) => {
    const order = title.split(' of ');
    const batches = [2, 3, 1].slice(0, order.filter((each) => each === 'vmap').length);
    const [xs, ws] = [
      [...batches, 3, 2],
      [3, 2],
    ].map((shape) => arbitraries.tensorData({ shape, dtype, min: -1, max: 1 }));
    const property = fc.property(xs, ws, (...drawn) => {
      const before = tf.memory();
      tf.scope(() => {
        const [x, w] = drawn.map(({ data, ...options }) => tf.tensor(data, options));
        const point = { x, w: isVariable ? tf.variable(w) : w };
        const compiled: Disposable[] = [];
        const [outermost, ...others] = order.map((each) => TRANSFORMS[each]);
        const inside = others.reduceRight((g, transform) => transform.apply(g, compiled), f);
        outermost.check(outermost.apply(inside, compiled)(point), inside, point);
        for (const each of [...compiled, point.w]) each[Symbol.dispose]();
      });
      expect(tf.memory()).toEqual(before);
    });
    const seed = settings.seed * 1000 + ORDERS.findIndex((each) => each.join() === order.join());
    fc.assert(property, { ...settings, seed, unbiased: true, endOnFailure: true });
  });
});

describe('nested derivatives keep their perturbations apart', () => {
  const derivatives = {
    grad: (f) => tf.grad(f),
    jvp: (f) => (x) => tf.jvp(f, x, tf.onesLike(x))[1],
    tape: (f) => (x) => {
      const [tape, own] = [new tf.GradientTape(), x.add(0)];
      tape.watch(own);
      return tape.gradient(
        tape.record(() => f(own).add(0)),
        own,
        { unconnected: 'zero' },
      );
    },
  };
  const between = {
    nothing: (f) => f,
    jit: (f) => tf.jit(f),
    vmap: (f) => (x) =>
      tf
        .vmap(f)(tf.stack([x, x]))
        .mean(),
    recompute: (f) => tf.recompute(f),
  };
  const names = Object.keys(derivatives);
  const nestings = names.flatMap((a) => names.flatMap((b) => Object.keys(between).map((c) => [a, b, c])));

  test.for(nestings)('%s around %s, with %s between', ([outerName, innerName, betweenName]) => {
    const [outer, D] = [derivatives[outerName], (f) => between[betweenName](derivatives[innerName](f))];
    for (const at of [tf.tensor(3), tf.variable(3)]) {
      const slopeOf = (f) => outer(f)(at).item();
      expect(slopeOf((x) => x.mul(D((y) => x.add(y))(x)))).toBe(1);
      expect(slopeOf((x) => x.mul(D((y) => x.mul(y))(x)))).toBe(6);
      expect(slopeOf((x) => x.mul(D(() => x)(x)))).toBe(0);
      expect(slopeOf((x) => D((y) => D((z) => x.mul(y).mul(z).mul(z))(y))(x))).toBe(24);
      // The same tensor as the argument, reached through a closure, is a constant.
      expect(slopeOf((x) => x.mul(D((y) => y.mul(at))(x)))).toBe(3);
    }
  });
});
