/** The bottom interpreter: runs each op at once, on a kernel cached by its dtypes, attrs and device. */
import type { Attrs } from '../backend/attrs.js';
import { dtypeOfHandle, shapeOfHandle } from '../backend/handles.js';
import { Kernel } from '../backend/kernel.js';
import { LAYOUTS, type EngineDType } from '../base/dtypes.js';
import { activity } from './activity.js';
import { NO_ATTRS, type Op } from './op.js';
import { PRECONDITIONS, type Precondition } from './preconditions.js';
import { ConcreteValue, type Value } from './value.js';

interface Prepared {
  readonly kernel: Kernel;
  readonly precondition: Precondition | undefined;
  outputDTypes: EngineDType[] | undefined;
}

const MAX_PREPARED = 4096;

const prepared = new Map<Op, Map<string | number, Prepared>>();
let preparedCount = 0;

function keyOf(inputs: readonly Value[], attrs: Attrs): string | number {
  // Dtype codes are below 32, so those of a few inputs make one number, and the commonest calls build no string.
  let codes = 0;
  let key = activity.device ?? '';
  for (let index = 0; index < inputs.length; index++) {
    if (index % 10 === 9) [key, codes] = [`${key} ${codes}`, 0];
    codes = codes * 32 + LAYOUTS[inputs[index].dtype].code;
  }
  if (attrs !== NO_ATTRS) {
    for (const name in attrs) {
      const value = attrs[name];
      key +=
        typeof value === 'object' || typeof value === 'string' ? name + JSON.stringify(value) : `${name}=${value};`;
    }
  }
  return key === '' ? codes : `${key} ${codes}`;
}

function prepare(op: Op, inputs: readonly Value[], attrs: Attrs, key: string | number): Prepared {
  const kernel = new Kernel(op.name, op.encode(inputs, attrs), op.outputCount(attrs), activity.device);
  if (++preparedCount > MAX_PREPARED) {
    for (const variants of prepared.values()) variants.forEach((variant) => variant.kernel.delete());
    prepared.clear();
    preparedCount = 1;
  }
  const entry = { kernel, precondition: PRECONDITIONS[op.name], outputDTypes: undefined };
  prepared.set(op, (prepared.get(op) ?? new Map()).set(key, entry));
  return entry;
}

function runKernel(entry: Prepared, inputs: readonly Value[]): Value[] {
  activity.opCount++;
  const handles = entry.kernel.run(inputs as readonly ConcreteValue[]);
  const dtypes = (entry.outputDTypes ??= handles.map(dtypeOfHandle));
  if (handles.length === 1) return [new ConcreteValue(handles[0], dtypes[0], shapeOfHandle(handles[0]))];
  return handles.map((handle, index) => new ConcreteValue(handle, dtypes[index], shapeOfHandle(handle)));
}

/** Runs an op of the engine now, whatever layers are active. */
export function execute(op: Op, inputs: readonly Value[], attrs: Attrs): Value[] {
  for (let index = 0; index < inputs.length; index++) {
    if (inputs[index].owner !== undefined) inputs[index].concrete(op.name);
  }
  const key = keyOf(inputs, attrs);
  const entry = prepared.get(op)?.get(key) ?? prepare(op, inputs, attrs, key);
  entry.precondition?.(inputs, attrs, op);
  const { observer } = activity;
  return observer ? observer(op, inputs, attrs, () => runKernel(entry, inputs)) : runKernel(entry, inputs);
}
