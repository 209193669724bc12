import { GradientTape, Rng, customGradient, gather, grad, jit, jvp, memory, recompute, scan, scope } from 'tapeflow';
import { IndexedSlices, stack, tensor, variable, vmap } from 'tapeflow';
import { expect, test } from 'vitest';
import { expectClose, expectNoLeak } from '../support/checks.js';

const f64 = (data) => tensor(data, { dtype: 'float64' });
const tripled = customGradient((x) => ({ value: x.sin(), gradient: (dy) => dy.mul(x.cos()).mul(3) }));

function gradientsOf(f, sources) {
  const tape = new GradientTape();
  tape.watch(sources);
  return tape.gradient(tape.record(f), sources);
}

test.each(
  Object.entries({
    grad,
    'grad of grad': (f) => grad((x) => grad(f)(x).square().sum()),
    jvp: (f) => (x) => jvp(f, x, x)[1],
    'vmap of grad': (f) => (x) => vmap(grad(f))(stack([x, x.neg()])),
    'grad of vmap': (f) => grad((x) => vmap(f)(stack([x, x.neg()])).sum()),
    'jit of grad': (f) => (x) => {
      const jitted = jit(grad(f));
      return [jitted(x), jitted.dispose()][0];
    },
  }),
)('%s is the same with recompute', (_, transform) => {
  const w = variable(f64([0.5, -1.5]));
  const make = (wrap) => (x) => {
    const inner = wrap((h) => tripled(h.mul(w)).mul(x));
    const looped = (h) => scan((c, element) => [c.mul(element).cos(), c], f64(1), h)[1];
    return wrap((h) => ({ a: inner(h).exp(), b: looped(h), same: h }))(x.square())
      .a.add(wrap(looped)(x))
      .sum();
  };
  expectNoLeak(() =>
    expectClose(transform(make(recompute))(f64([0.3, 0.8])), transform(make((f) => f))(f64([0.3, 0.8])), 1e-12),
  );
});

test('uses the same draws again, writes once, and reads variables as they were', () => {
  const run = (wrap) => {
    const [rng, calls, w] = [new Rng(5), variable(0, { trainable: false }), variable([2, 3])];
    const x = tensor([1, 2]);
    const noisy = wrap(
      (h) => (
        calls.assignAdd(1),
        h
          .mul(rng.normal([2]))
          .mul(w)
          .square()
      ),
    );
    const gradients = gradientsOf(() => [noisy(x).sum(), w.assign(0)][0], [x, w]);
    return [gradients, calls, rng.state];
  };
  expectClose(
    run(recompute),
    run((f) => f),
    0,
  );
});

test('keeps a sparse gradient sparse', () => {
  const table = variable([[1], [2], [3]]);
  const gradient = gradientsOf(() => recompute(() => gather(table, [2]).square())().sum(), table);
  expect(gradient).toBeInstanceOf(IndexedSlices);
  expectClose(gradient, [0, 0, 6]);
});

test('a tape holds only the ends of each block', () => {
  const x = new Rng(0).normal([1000]);
  const block = (h) => scope(() => [0, 1, 2, 3, 4, 5, 6, 7].reduce((y) => y.sin(), h));
  const held = (wrap) =>
    scope(() => {
      const before = memory().bytes;
      const tape = new GradientTape();
      tape.watch(x);
      const y = scope(() => tape.record(() => wrap(block)(wrap(block)(x))));
      const bytes = memory().bytes - before;
      tape.gradient(y, x);
      return bytes / 4000;
    });
  expect([held((f) => f), held(recompute)]).toEqual([16, 2]);
});
