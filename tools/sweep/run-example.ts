/** Spoils the arguments of a curated function, and calls it. */
import { Tensor, cast, full, grad, jit, sum, variable, vmap, zeros, type AnyTensor } from 'tapeflow';
import { DTYPES, isFloat } from '../../src/base/dtypes.js';
import { show } from '../../src/base/options.js';
import type { Draw } from '../../test/property/draw.js';
import { EXAMPLES, type Example } from './examples.js';
import { drawFrom } from './random.js';
import { spoilShape } from './spoil.js';

/** Everything about the call follows from these. */
export interface Misuse {
  example: number;
  seed: string;
}

type Slot = [holder: any, key: string | number];

const isPlain = (node: any) => Array.isArray(node) || node?.constructor === Object;

function slotsIn(holder: any): Slot[] {
  const keys = Array.isArray(holder) ? [...holder.keys()] : Object.keys(holder);
  return keys.flatMap((key): Slot[] => [[holder, key], ...(isPlain(holder[key]) ? slotsIn(holder[key]) : [])]);
}

const badNumber = (d: Draw) =>
  d.pick(0, 0, -1, -1, 1, 2, 3, -3, 7, 0.5, NaN, Infinity, -Infinity, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), 2 ** 40, 1e300);

function anything(d: Draw): unknown {
  const disposed = () => {
    const x = zeros([2]);
    return (x.dispose(), x);
  };
  const cyclic = () => {
    const list = [];
    return (list.push(list), list);
  };
  return d.pick<() => unknown>(
    () => d.pick(undefined, null),
    () => d.pick(undefined, null),
    () => badNumber(d),
    () => d.pick('', 'nonsense', '1', 'same', 'int32', 'float64', 'string', true, false, 1n, Symbol('s')),
    () => d.pick([], [[]], [null], ['a'], [Symbol('s')], [badNumber(d)], [badNumber(d), 2], [1, [2]], Array(2)),
    () => d.pick({}, { a: 1 }, { length: 2 }, Object.create(null), new Map(), new Date(0), new Float32Array(2)),
    () =>
      d.pick<unknown>(
        () => undefined,
        () => null,
        () => 1,
        () => [],
        () => ({}),
        async () => 1,
        (x) => x,
      ),
    () => zeros(d.shape(), { dtype: d.pick('float32', 'int32', 'bool') }),
    () =>
      d.pick<() => unknown>(
        disposed,
        cyclic,
        () => variable([1, 2]),
        () => [zeros([2])],
      )(),
  )();
}

function spoilTensor(x: AnyTensor, d: Draw): AnyTensor {
  const dtype = d.oneIn(4) ? d.pick(...DTYPES) : x.dtype;
  const shape = dtype === x.dtype && !d.oneIn(4) ? spoilShape([...x.shape], d) : x.shape;
  if (dtype === 'string') return full(shape, 'text', { dtype });
  const value = shape === x.shape && dtype === x.dtype ? badNumber(d) : 1;
  return cast(full(shape, value, { dtype: 'float64' }), dtype);
}

function spoilt(old: any, d: Draw): unknown {
  if (d.oneIn(3)) return anything(d);
  if (old instanceof Tensor) return spoilTensor(old, d);
  if (Array.isArray(old)) return d.pick([], old.slice(1), [...old, old[0]], old[0]);
  return typeof old === 'number' || old === undefined ? badNumber(d) : anything(d);
}

/** The refusal of an unknown option lists the known ones. */
async function optionsAt(example: Example, position: number): Promise<string[]> {
  const args = example.make();
  const [holder, key] = slotsIn(args)[position];
  holder[key] = { ...holder[key], unknown: 1 };
  try {
    await example.run(args);
  } catch (error) {
    return /the options are (.*)/.exec(error.message)?.[1].split(', ') ?? [];
  }
  return [];
}

const knownOptions = new Map<string, string[]>();

/** Calls it inside a transform, with its tensors as the arguments. */
function transformed(way: string, example: Example, args: any[], slots: Slot[]): unknown {
  const places = slots.filter(([holder, key]) => holder[key] instanceof Tensor);
  const tensors = places.map(([holder, key]) => holder[key]);
  const f = (given: AnyTensor[]) => {
    places.forEach(([holder, key], index) => (holder[key] = given[index]));
    return example.run(args);
  };
  if (way === 'graph' || way === 'xla') return jit(f, { compiler: way })(tensors);
  if (way === 'vmap') return vmap(f)(tensors.map((x) => x.expandDims({ axis: 0 })));
  const floats = tensors.filter(({ dtype }) => isFloat(dtype));
  const total = (given: AnyTensor[]) => sum([f(tensors.map((x) => given[floats.indexOf(x)] ?? x))].flat()[0] as Tensor);
  return grad(total)(floats);
}

/** Makes the spoilt arguments, and returns words for the call and a function that makes it. */
export async function prepare({ example: index, seed }: Misuse): Promise<[string, () => unknown]> {
  const [example, d] = [EXAMPLES[index], drawFrom(seed)];
  const args = example.make();
  const slots = slotsIn(args);
  for (const [position, [holder, key]] of [...slots].entries()) {
    if (holder[key]?.constructor !== Object) continue;
    const place = `${index} ${position}`;
    if (!knownOptions.has(place)) knownOptions.set(place, await optionsAt(example, position));
    for (const name of knownOptions.get(place)) if (!(name in holder[key])) slots.push([holder[key], name]);
  }
  const changes = [d.pick(...slots), d.oneIn(3) && d.pick(...slots)].filter(Boolean) as Slot[];
  const values = changes.map(([holder, key]) => spoilt(holder[key], d));
  changes.forEach(([holder, key], at) => (holder[key] = values[at]));
  const way =
    example.isPure && d.bool() ? d.pick('grad', 'grad', 'grad', 'vmap', 'vmap', 'graph', 'graph', 'xla') : 'eager';
  const words = (value: unknown) => (value instanceof Tensor ? `${value.dtype}[${value.shape}]` : show(value));
  const changed = changes.map(
    ([holder, key], at) => `${holder === args ? 'argument ' : ''}${key} = ${words(values[at])}`,
  );
  const call = () => (way === 'eager' ? example.run(args) : transformed(way, example, args, slots));
  return [`${example.name} ${way} with ${changed.join(', ')}`.replace(/\s+/g, ' '), call];
}
