import {
  Rng,
  grad,
  hessian,
  hvp,
  jacobian,
  jit,
  jvp,
  raw,
  stack,
  tensor,
  valueAndGrad,
  variable,
  vjp,
  vmap,
  zeros,
} from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';

test('grad takes argnums, and valueAndGrad an aux', () => {
  const f = (a, { b }, scale) => a.mul(b).mul(scale);
  expectClose(grad(f, { argnums: [1, 0] })(tensor(2), { b: tensor(3) }, 10), [20, 30]);
  const [[loss, aux], gradient] = valueAndGrad((x) => [x.square(), { note: 'a', half: x.div(2) }], { hasAux: true })(
    tensor(4),
  );
  expectClose([loss, aux.half, gradient], [16, 2, 8]);
  expectClose(grad(() => tensor(1))(zeros([2])), [0, 0]);
  expectError(() => grad((x) => x)(zeros([2])), 'GRADIENT', /scalar/);
  expectError(() => grad((x) => x, { argnums: 1 })(tensor(1)), 'ARGUMENT', /argnums/);
});

test.each([tensor, variable])('nested derivatives keep their perturbations apart', (make) => {
  const forward = (f) => (x) => jvp(f, x, tensor(1))[1];
  for (const outer of [grad, forward])
    for (const inner of [grad, forward]) {
      expectClose(outer((x) => x.mul(inner((y) => x.add(y))(x)))(make(3)), 1);
    }
});

test("a layer's variables are followed however its methods reach them", () => {
  class Scale {
    weight = variable(3);
    call = (x) => x.mul(this.weight.square());
  }
  expectClose(grad((layer) => layer.call(tensor(2)))(new Scale()), 12);
  expectClose(
    hvp((layer) => layer.call(tensor(2)), new Scale(), { weight: tensor(1) }),
    4,
  );
});

test('a pullback may be called many times, and freed', () => {
  expectNoLeak(() => {
    const [y, pullback] = vjp(({ x }) => [x.square(), x.sum()], { x: tensor([1, 2]) });
    expectClose([y, pullback([tensor([1, 0]), tensor(5)]), pullback([tensor([0, 1]), null])], [1, 4, 3, 7, 5, 0, 4]);
    pullback.dispose();
    expectError(() => pullback(y), 'DISPOSED', /pullback/);
  });
});

test('jvp throws for an op with no rule only if it reaches the result', () => {
  const bits = (x) => raw.Bitcast({ input: x, type: 'float32' });
  expectError(() => jvp(bits, tensor(1), tensor(1)), 'GRADIENT', /Bitcast/);
  expectClose(
    jvp((x) => (bits(x), x.neg()), tensor(1), tensor(1)),
    [-1, -1],
  );
});

describe.each(['forward', 'reverse'])('jacobian in %s mode', (mode) => {
  test("has the output's axes and then the input's, in trees", () => {
    const f = ({ m, s }) => ({ rows: m.sum({ axis: 1 }).mul(s), twice: [s.mul(2)] });
    const x = {
      m: tensor([
        [1, 2, 3],
        [4, 5, 6],
      ]),
      s: tensor(10),
    };
    for (const wrap of [(g) => g, jit]) {
      const { rows, twice } = wrap(jacobian(f, { mode }))(x);
      expect([rows.m.shape, rows.s.shape, twice[0].m.shape]).toEqual([[2, 2, 3], [2], [2, 3]]);
      expectClose([rows.m.sum({ axis: 2 }), rows.s, twice[0].s, twice[0].m.sum()], [30, 0, 0, 30, 6, 15, 2, 0]);
    }
  });

  test('belongs to one set of random draws', () => {
    const rng = new Rng(0);
    const row = jacobian((x) => x.sum().mul(rng.normal([])), { mode })(zeros([3]));
    expectClose(row, stack(new Array(3).fill(new Rng(0).normal([]))));
  });

  test('takes empty tensors, and refuses complex ones', () => {
    expect(jacobian((x) => x.sum(), { mode })(zeros([0])).shape).toEqual([0]);
    expectError(() => jacobian((x) => x, { mode })(zeros([1], { dtype: 'complex64' })), 'DTYPE', /holomorphic/);
  });
});

test('hessian and hvp agree with the formula', () => {
  const f = (x) => x.mul(x).mul(x.sum()).sum();
  expectNoLeak(() =>
    expectClose([hessian(f)(tensor([1, 2])), hvp(f, tensor([1, 2]), tensor([1, -1]))], [10, 6, 6, 14, 4, -8]),
  );
});

describe('vmap', () => {
  test('takes axes for each argument and result', () => {
    const f = vmap((a, { b, c }, n) => [a.add(b).mul(c), c.mul(n)], {
      inAxes: [1, { b: 0, c: null }, null],
      outAxes: [-1, null],
    });
    const [y, shared] = f(
      tensor([
        [1, 2],
        [3, 4],
      ]),
      { b: tensor([10, 20]), c: tensor(2) },
      3,
    );
    expect([y.toArray(), shared.item()]).toEqual([
      [
        [22, 44],
        [26, 48],
      ],
      6,
    ]);
  });

  test('says what it cannot do', () => {
    const v = variable(0);
    expectNoLeak(() => {
      expectError(() => vmap((a, b) => a.add(b))(zeros([2]), zeros([3])), 'SHAPE', /size 3 in argument 1, but 2/);
      expectError(() => vmap((x) => v.assignAdd(x))(zeros([2])), 'TRACE', /different value for each example/);
      expectError(() => vmap((x) => x.item())(zeros([2])), 'TRACE', /each example/);
      expectError(() => vmap((x) => x, { outAxes: null })(zeros([2])), 'ARGUMENT', /differs by example/);
    });
  });

  test('loops over an op with no batched form, with one warning', async () => {
    const warnings = [];
    process.on('warning', ({ message }) => warnings.push(message));
    const text = vmap((x) => raw.AsString({ input: x }));
    expect([text(tensor([1n, 2n])).toArray(), text(tensor([3n])).toArray()]).toEqual([['1', '2'], ['3']]);
    await new Promise(setImmediate);
    expect(warnings.filter((message) => message.includes('AsString'))).toHaveLength(1);
  });
});
