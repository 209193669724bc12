import {
  GradientTape,
  IndexedSlices,
  customGradient,
  grad,
  jit,
  jvp,
  linalg,
  raw,
  scope,
  tensor,
  variable,
  vjp,
  zeros,
} from 'tapeflow';
import { expect, test } from 'vitest';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';

const f64 = (data) => tensor(data, { dtype: 'float64' });

test('replaces the gradient, and its closure outlives the scope of the call', () => {
  const doubled = customGradient((x) => {
    const e = x.exp();
    return { value: e.add(0), gradient: (dy) => dy.mul(e).mul(2) };
  });
  expectNoLeak(() => {
    const f = (x) => scope(() => doubled(x.mul(3)));
    expectClose([f(f64(0)), grad(f)(f64(0)), grad(grad(f))(f64(0)), jvp(f, f64(0), f64(1))[1]], [1, 6, 18, 6]);
  });
});

test('its closure may use what an ended scope made before the call, which is then freed with the tape', () => {
  const twice = (x) => {
    const [slope, e] = [f64(2), x.exp()];
    const y = scope(() => customGradient((z) => ({ value: z.add(z), gradient: (dy) => dy.mul(slope) }))(x));
    return customGradient((z) => ({ value: z.add(0), gradient: (dy) => dy.mul(e.div(e)) }))(y);
  };
  expectNoLeak(() => {
    const [, pullback] = vjp((x) => twice(scope(() => twice(x))), f64(1));
    expectClose([pullback(f64(1)), pullback(f64(2))], [4, 8]);
    pullback.dispose();
  });

  const [tape, x] = [new GradientTape(), f64(1)];
  tape.watch(x);
  let before, after;
  tape.record(() => scope(() => void ((before = f64(0)), twice(x), (after = f64(0)))));
  expect([before.isDisposed, after.isDisposed]).toEqual([false, true]);
  tape.dispose();
  expect(before.isDisposed).toBe(true);
});

test("hides the body's own NaN, and ops with no rule", () => {
  const softplus = customGradient((x) => ({ value: x.exp().add(1).log(), gradient: (dy) => dy.mul(x.sigmoid()) }));
  expectClose(grad(softplus)(tensor(100)), 1);
  const opaque = customGradient((x) => ({ value: raw.Bitcast({ input: x, type: 'float32' }), gradient: (dy) => dy }));
  expectClose([grad(opaque)(tensor(1)), jvp(opaque, tensor(1), tensor(4))[1]], [1, 4]);
});

test('a gradient that uses the result differentiates through the custom rule', () => {
  const exp = customGradient((x) => {
    const value = f64(Math.exp(x.item()));
    return { value, gradient: (dy) => dy.mul(value) };
  });
  expectClose(grad(grad(grad(exp)))(f64(1)), Math.E, 1e-12);
});

test('captured values get their gradients through the body, to second order', () => {
  const w = variable(f64(3));
  const f = (x, c) =>
    customGradient((y) => ({ value: y.mul(w).mul(c.square()), gradient: (dy) => dy.mul(c).mul(100) }))(x);
  const [x, c] = [f64(2), f64(5)];
  const tape = new GradientTape();
  tape.watch([x, c]);
  expectClose(
    tape.gradient(
      tape.record(() => f(x, c)),
      [x, c, w],
    ),
    [500, 60, 50],
  );
  expectClose(grad(grad((d) => f(x, d)))(c), 12);
  expectClose(grad((d) => grad((y) => f(y, d))(x))(c), 100);
  expectClose(grad((both) => f(both, both))(c), 500 + 2 * 5 * 5 * 3);
});

test('takes trees and plain arguments, and gives dense, sparse or null for each', () => {
  const pick = customGradient((table, { scale }, row, ignored) => ({
    value: { picked: table.gather([row]).mul(scale), other: ignored.neg() },
    gradient: ({ picked }) => [
      new IndexedSlices(picked, tensor([row], { dtype: 'int32' }), table.shape),
      { scale: picked.sum() },
      null,
      null,
    ],
  }));
  const sources = [zeros([3]), { scale: tensor(1) }, tensor(1)];
  const tape = new GradientTape();
  tape.watch(sources);
  const [table, scale, ignored] = tape.gradient(
    tape.record(() => pick(sources[0], sources[1], 2, sources[2])),
    sources,
  );
  expect([table.constructor, ignored]).toEqual([IndexedSlices, null]);
  expectClose([table, scale], [0, 0, 1, 1]);
});

test('says what is wrong with a body or a gradient', () => {
  const using = (gradient) => grad((x) => customGradient((a, b) => ({ value: a.add(b), gradient }))(x, x));
  expectNoLeak(() => {
    expectError(() => using((dy) => dy)(tensor(1)), 'GRADIENT', /each of the 2 arguments/);
    expectError(
      () => using((dy) => [dy, zeros([2])])(tensor(1)),
      'GRADIENT',
      /argument 1 must be float32\[\], not float32\[2\]/,
    );
    expectError(() => customGradient((x) => x)(tensor(1)), 'ARGUMENT', /value, gradient/);
    const onHost = customGradient((x) => ({ value: x, gradient: (dy) => tensor(dy.item() * 2) }));
    expectError(() => jvp(onHost, tensor(1), tensor(1)), 'GRADIENT', /tensor ops/);
  });
});

test.each(
  Object.entries({
    clips: (dy) => dy.clip(-0.5, 0.5),
    normalises: (dy) => dy.div(dy.norm()),
    squares: (dy) => dy.mul(dy),
    'takes the sign of': (dy) => dy.sign(),
    rounds: (dy) => dy.round(),
  }),
)('forward mode throws where the closure %s dy, and reverse mode does not', (_, gradient) => {
  const f = customGradient((x) => ({ value: x, gradient }));
  const [x, dy] = [f64([1, 2]), f64([3, -4])];
  expectClose(grad((a) => f(a).mul(dy).sum())(x), gradient(dy).toArray());
  const forward = (a) => jvp(f, a, dy);
  expectNoLeak(() => expectError(() => forward(x), 'GRADIENT', /linear/));
  expectError(() => jit(forward)(x), 'GRADIENT', /linear/);
});

test('forward mode takes a closure that solves for dy, or only looks at its size', () => {
  const matrix = f64([
    [2, 1],
    [0, 4],
  ]);
  const sizes = [];
  const solved = customGradient((b) => ({
    value: linalg.solve(matrix, b),
    gradient: (dy) => {
      sizes.push(dy.square().sum().item());
      return linalg.solve(matrix.transpose(), dy);
    },
  }));
  expectClose(jvp(solved, f64([[1], [1]]), f64([[4], [8]]))[1], [1, 2]);
  expect(sizes).toEqual([2]);
});
