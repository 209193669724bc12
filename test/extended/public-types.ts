// Compiled, and never run, by docs-types.test.ts. A line under @ts-expect-error must fail, and every other must pass.
import * as t from 'tapeflow';
import { GradientTape, nn, raw, type Gradient, type Tensor, type Variable } from 'tapeflow';

type Double = Tensor<'float64'>;
declare const x: Tensor, double: Double, doubles: Double[], w: Variable, mask: Tensor<'bool'>;

// The dtype comes from whichever operand is a tensor.
const inferred = [t.add(1, double), t.pow(double, 2), t.where(mask, 0, double), t.concat([...doubles, double])];
inferred satisfies Double[];
[
  t.where(mask, 1, 0),
  t.stack([w, x]),
  t.matmul(w, x),
  raw.AddV2({ x: 1, y: w }),
  [x, x].reduce(t.add),
] satisfies Tensor[];
export const generic = <D extends t.Float>(a: Tensor<D>): Tensor<D> => t.concat([t.sub(1, a), t.mul(a, a)]);

// @ts-expect-error: two dtypes
t.add(x, double);
// @ts-expect-error: two dtypes
x.add(double);
// @ts-expect-error: two dtypes
t.greater(w, double);
// @ts-expect-error: two dtypes
t.where(mask, x, double);
// @ts-expect-error: two dtypes
t.matmul(w, double);
// @ts-expect-error: two dtypes
t.concat([x, double]);
// @ts-expect-error: two dtypes
t.einsum('i,i', x, double);
// @ts-expect-error: two dtypes
t.linalg.solve(x, double);
// @ts-expect-error: two dtypes
nn.conv2d(x, double);
// @ts-expect-error: two dtypes
raw.MatMul({ a: x, b: double });
// @ts-expect-error: the mode is no argument
new nn.Dropout(0.5).call(x, false);

// Gradients mirror their sources, place by place.
const tape = new GradientTape();
tape.gradient(x, [w, { double }]) satisfies [Gradient<'float32'>, { double: Gradient<'float64'> }];
new t.Adam([w]).step(tape.gradient(x, [w]));
const loss = (a: { w: Tensor }, b: Double): Tensor => a.w.add(b.cast('float32'));
t.grad(loss, { argnums: [1, 0] })({ w }, double) satisfies [Double, { w: Tensor }];
t.grad(t.grad((a: Tensor) => a.sin()))(w) satisfies Tensor;

// A variable may start a carry, alone, and so may a tree.
t.scan((carry, item) => [carry.add(item), carry], w, x) satisfies [Tensor, Tensor];
t.scan(({ total }, item) => [{ total: total.add(item) }, total], { total: x }, x) satisfies [{ total: Tensor }, Tensor];
