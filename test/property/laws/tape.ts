/** The laws of what a tape passes on and holds. */
import { GradientTape, IndexedSlices, Tensor, dispose, memory, tensor, type AnyTensor } from 'tapeflow';
import { sizeOf } from '../../../src/base/shapes.js';
import { ruleFor } from '../../../src/gradients/registry.js';
import { countOf, pullBack, pushForward, tensorsOf, type Subject } from '../../../src/testing/subject.js';
import type { Case } from './case.js';
import { checkNumbers, numbersIn } from './compare.js';

/** The numbers of a gradient's dense form, summed here so that `toDense` is tested too. */
function denseNumbers(gradient: AnyTensor | IndexedSlices<any>): number[] {
  if (gradient instanceof Tensor) return numbersIn(gradient);
  const numbers = new Array(countOf(gradient)).fill(0);
  const [width, rows] = [numbers.length / gradient.denseShape[0], numbersIn(gradient.indices)];
  numbersIn(gradient.values).forEach((x, at) => (numbers[rows[Math.floor(at / width)] * width + (at % width)] += x));
  return numbers;
}

export function tapeGradients({ inputs, call }: Subject, outputGradients: any[]): any[] {
  const tape = new GradientTape();
  const sources = tensorsOf(inputs);
  try {
    tape.watch(sources);
    const outputs = tape.record(() => call(sources));
    const gradients = tape.gradient(outputs, sources, { outputGradients, unconnected: 'zero' });
    dispose(outputs);
    return gradients;
  } finally {
    tape.dispose();
  }
}

/** Rows that may repeat, of a cotangent for `x`. */
export function slicesFor(c: Case, x: AnyTensor): AnyTensor | IndexedSlices<any> {
  if (x.rank === 0 || x.shape[0] === 0) return c.vectorsLike([x])[0];
  const rows = c.d.ints(c.d.size(4), 0, x.shape[0] - 1);
  const { dtype } = x;
  const shape = x.shape.with(0, rows.length);
  const values = tensor(c.weights(sizeOf(shape) * countOf({ dtype, shape: [] })), { dtype, shape });
  return new IndexedSlices(values, tensor(rows, { dtype: c.d.pick('int32', 'int64') }), x.shape);
}

export function sparse(c: Case): void {
  const subject = c.subject();
  const slices = subject.outputs.map(({ x }) => slicesFor(c, x));
  const dense = slices.map((each) => tensor(denseNumbers(each), { dtype: each.dtype, shape: each.shape }));
  const want = pullBack(subject, tensorsOf(subject.inputs), dense);
  const { tolerance } = c.precision(tensorsOf(subject.outputs));
  tapeGradients(subject, slices).forEach((gradient, index) => {
    const label = `from sparse cotangents, the gradient of ${subject.inputs[index].name}`;
    checkNumbers(label, denseNumbers(gradient), numbersIn(want[index]), tolerance);
  });
}

/** Every law checks that its scope leaves nothing. This one, that nothing is left for a scope to free. */
export function leak(c: Case): void {
  const subject = c.subject();
  const inputs = tensorsOf(subject.inputs);
  const [cotangents, tangents] = [c.vectorsLike(tensorsOf(subject.outputs)), c.vectorsLike(inputs)];
  const passes = {
    reverse: () => tapeGradients(subject, cotangents),
    forward: () => pushForward(subject, inputs, tangents),
  };
  for (const [mode, pass] of Object.entries(passes)) {
    const before = memory().tensors;
    dispose(pass());
    if (memory().tensors !== before) throw new Error(`${mode} mode left ${memory().tensors - before} tensors alive`);
  }
}

/** What the op's rule saves, as `READ for INPUT`. */
export function savedBy(op: string): string[] {
  return (ruleFor(op)?.clauses ?? []).flatMap(({ inputs, reads }) => reads.map((name) => `${name} for ${inputs}`));
}

/** Which of those the backward pass of this case reads the elements of. A shape is known without them. */
export function readIn(c: Case): string[] {
  const read: string[] = [];
  const clauses = (ruleFor(c.record.op)?.clauses ?? []) as any[];
  const computes = clauses.map(({ compute }) => compute);
  clauses.forEach((clause, index) => {
    clause.compute = (g, values, ...rest) => {
      for (const name of clause.reads) {
        for (const x of [values[name]].flat()) {
          const { value } = x;
          Object.defineProperty(x, 'value', { get: () => (read.push(`${name} for ${clause.inputs}`), value) });
        }
      }
      return computes[index](g, values, ...rest);
    };
  });
  try {
    const subject = c.subject();
    pullBack(subject, tensorsOf(subject.inputs), c.vectorsLike(tensorsOf(subject.outputs)));
    return read;
  } finally {
    clauses.forEach((clause, index) => (clause.compute = computes[index]));
  }
}
