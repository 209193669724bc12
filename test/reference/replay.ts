/** Replays a reference case through `raw` and GradientTape, on whatever device is current. README.md has the format. */
import { readFileSync } from 'node:fs';
import { GradientTape, IndexedSlices, raw, scope, tensor, type AnyTensor, type DType } from 'tapeflow';

export interface Stored {
  dtype: DType;
  shape: number[];
  data: (number | boolean | string)[];
  ignore?: boolean;
}

export interface ReferenceCase {
  id: string;
  op: string;
  family: string;
  inputs: Record<string, Stored | Stored[]>;
  attrs: Record<string, unknown>;
  wrt: string[];
  outputs: Stored[];
  cotangents: (Stored | null)[];
  grads: (Stored | null)[];
  second: { vectors: (Stored | null)[]; grads: (Stored | null)[] } | null;
  tol: number;
}

export function readCases(file: 'ops' | 'edges'): ReferenceCase[] {
  const lines = readFileSync(new URL(`${file}.jsonl`, import.meta.url), 'utf8').trim();
  return lines.split('\n').map((line) => JSON.parse(line));
}

const load = ({ dtype, shape, data }: Stored): AnyTensor =>
  tensor(dtype === 'bool' ? (data as boolean[]) : data.map(Number), { dtype, shape });

const dense = (gradient: any): AnyTensor | null => (gradient instanceof IndexedSlices ? gradient.toDense() : gradient);

/** Null stands for zeros, on either side. */
function compare(label: string, got: AnyTensor | null, want: Stored | null, tolerance: number): void {
  if (got && want && (got.dtype !== want.dtype || got.shape.join() !== want.shape.join())) {
    throw new Error(`${label} is ${got.dtype}[${got.shape}], not ${want.dtype}[${want.shape}]`);
  }
  const found = got && Array.from(got.data() as ArrayLike<number>, Number);
  const wanted = want?.data.map(Number);
  for (let index = 0; index < (found ?? wanted ?? []).length; index++) {
    const [a, b] = [found?.[index] ?? 0, wanted?.[index] ?? 0];
    if (Number.isFinite(b) ? Math.abs(a - b) <= tolerance * (1 + Math.abs(b)) : Object.is(a, b)) continue;
    throw new Error(`${label} has ${got ? a : 'null'} at flat index ${index}, not ${b}`);
  }
}

/** The gradient of Σ Re⟨weight, target⟩, over the pairs that have both. */
function pull(tape: GradientTape, targets: (AnyTensor | null)[], weights: (Stored | null)[], sources: AnyTensor[]) {
  const used = targets.flatMap((target, index) => (target && weights[index] ? [index] : []));
  if (used.length === 0) return sources.map(() => null);
  const outputGradients = used.map((index) => load(weights[index]!));
  const chosen = used.map((index) => targets[index]!);
  return tape.gradient(chosen, sources, { outputGradients }).map(dense);
}

/** Throws at the first output or gradient that differs from the reference. */
export function replay(reference: ReferenceCase): void {
  const { id, op, attrs, wrt, second, tol } = reference;
  scope(() => {
    const inputs: Record<string, any> = {};
    for (const [name, stored] of Object.entries(reference.inputs)) {
      inputs[name] = Array.isArray(stored) ? stored.map(load) : load(stored);
    }
    const sources = wrt.map((path): AnyTensor => {
      const [name, member] = path.split(':');
      return member === undefined ? inputs[name] : inputs[name][Number(member)];
    });
    const [outer, inner] = [new GradientTape(), new GradientTape()];
    const firstOrder = () => {
      const outputs = inner.record(() => [(raw as any)[op]({ ...inputs, ...attrs })].flat(2) as AnyTensor[]);
      if (outputs.length !== reference.outputs.length) throw new Error(`${id}: it gave ${outputs.length} outputs`);
      reference.outputs.forEach((want, index) => {
        if (!want.ignore) compare(`${id}: output ${index}`, outputs[index], want, tol);
      });
      return pull(inner, outputs, reference.cotangents, sources);
    };
    try {
      outer.watch(sources);
      inner.watch(sources);
      const gradients = second ? outer.record(firstOrder) : firstOrder();
      wrt.forEach((name, at) => compare(`${id}: the gradient of ${name}`, gradients[at], reference.grads[at], tol));
      if (!second) return;
      const again = pull(outer, gradients, second.vectors, sources);
      wrt.forEach((name, at) => compare(`${id}: the second gradient of ${name}`, again[at], second.grads[at], tol));
    } finally {
      inner.dispose();
      outer.dispose();
    }
  });
}
