/** The bottom interpreter: runs each op at once, on a kernel cached by its dtypes, attrs and device. */
import type { Attrs } from '../backend/attrs.js';
import { dtypeOfHandle, shapeOfHandle } from '../backend/handles.js';
import { Kernel } from '../backend/kernel.js';
import { runSerially } from '../backend/parallelism.js';
import type { EngineDType } from '../base/dtypes.js';
import { sameShape, type Shape } from '../base/shapes.js';
import { activity } from './activity.js';
import { NO_ATTRS, type Op } from './op.js';
import { PRECONDITIONS } from './preconditions/index.js';
import { Steps, type Precondition } from './preconditions/precondition.js';
import { checkResults } from './preconditions/results.js';
import { isSmall, shortcutFor, type Shortcut } from './shortcuts.js';
import { ConcreteValue, type Value } from './value.js';

const MAX_VARIANTS = 64;

/** Kernels that would use the thread pool on inputs too small for it. */
const EAGER_TO_SHARE = /^(Batch)?MatMul|^ResourceApply|Softmax/;

/** Common ops whose result has the shape that their inputs share, which saves asking the engine. */
const KEEPS_SHAPE =
  /^(AddV2|Sub|Mul|RealDiv|Neg|Square|R?[Ss]qrt|Exp|Log|Pow|Cast|((Leaky)?Relu|Tanh|Sigmoid)(Grad)?)$/;

function sameAttr(a: unknown, b: unknown): boolean {
  if (!Array.isArray(a)) return Object.is(a, b);
  return Array.isArray(b) && a.length === b.length && a.every((element, index) => sameAttr(element, b[index]));
}

/** An op on a variable runs where that is. The engine would move a new op there, but not one that has run before. */
function deviceFor(inputs: readonly Value[]): string | undefined {
  return (inputs.length > 0 ? inputs[0].variable?.device : undefined) ?? activity.device;
}

/** One op with its dtypes, attrs and device. */
class Variant {
  readonly precondition: Precondition | undefined;
  private readonly kernel: Kernel;
  private readonly shortcut: Shortcut | undefined;
  private readonly device: string | undefined;
  private readonly dtypes: readonly EngineDType[];
  private readonly attrs: Attrs;
  private readonly attrCount: number;
  private readonly eagerToShare: boolean;
  private readonly keepsShape: boolean;
  private outputDTypes: EngineDType[] | undefined = undefined;

  constructor(
    private readonly op: Op,
    inputs: readonly Value[],
    attrs: Attrs,
  ) {
    this.device = deviceFor(inputs);
    this.kernel = new Kernel(op.name, op.encode(inputs, attrs), op.outputCount(attrs), this.device);
    this.shortcut = shortcutFor(op, inputs, attrs, this.device);
    this.precondition = PRECONDITIONS.get(op.name);
    this.dtypes = inputs.map(({ dtype }) => dtype);
    // A copy, since the caller may change its arrays.
    this.attrs = structuredClone(attrs);
    this.attrCount = Object.keys(attrs).length;
    this.eagerToShare = EAGER_TO_SHARE.test(op.name);
    this.keepsShape = KEEPS_SHAPE.test(op.name);
  }

  fits(inputs: readonly Value[], attrs: Attrs): boolean {
    const { dtypes } = this;
    if (inputs.length !== dtypes.length || this.device !== deviceFor(inputs)) return false;
    for (let index = 0; index < dtypes.length; index++) if (inputs[index].dtype !== dtypes[index]) return false;
    if (attrs === NO_ATTRS) return this.attrCount === 0;
    let count = 0;
    for (const name in attrs) {
      if (!(name in this.attrs) || !sameAttr(attrs[name], this.attrs[name])) return false;
      count++;
    }
    return count === this.attrCount;
  }

  run(inputs: readonly Value[]): Value[] {
    activity.opCount++;
    runSerially(this.eagerToShare && inputs.every(isSmall));
    const concrete = inputs as readonly ConcreteValue[];
    const handles = this.shortcut?.run(concrete) ?? this.kernel.run(concrete);
    const dtypes = (this.outputDTypes ??= handles.map(dtypeOfHandle));
    if (handles.length === 0) return [];
    const known = this.knownShape(inputs);
    if (known) return [new ConcreteValue(handles[0], dtypes[0], known)];
    const results =
      handles.length === 1
        ? [new ConcreteValue(handles[0], dtypes[0], shapeOfHandle(handles[0]))]
        : handles.map((handle, index) => new ConcreteValue(handle, dtypes[index], shapeOfHandle(handle)));
    return checkResults(this.op, results);
  }

  delete(): void {
    for (const kernel of [this.kernel, ...(this.shortcut?.kernels ?? [])]) kernel.delete();
  }

  private knownShape(inputs: readonly Value[]): Shape | undefined {
    if (!this.keepsShape) return undefined;
    const { shape } = inputs[0];
    return inputs.length === 1 || inputs[1].shape.length === 0 || sameShape(shape, inputs[1].shape) ? shape : undefined;
  }
}

/** Each op's variants. There are few, so a search beats building a key. */
const variantsByOp: Variant[][] = [];

function variantFor(op: Op, inputs: readonly Value[], attrs: Attrs): Variant {
  const variants = (variantsByOp[op.index] ??= []);
  for (let index = variants.length - 1; index >= 0; index--)
    if (variants[index].fits(inputs, attrs)) return variants[index];
  const made = new Variant(op, inputs, attrs);
  if (variants.push(made) > MAX_VARIANTS) variants.shift()?.delete();
  return made;
}

function runUnchecked(op: Op, inputs: readonly Value[], attrs: Attrs): Value[] {
  return variantFor(op, inputs, attrs).run(inputs);
}

/** Runs an op of the engine now, whatever layers are active. */
export function execute(op: Op, inputs: readonly Value[], attrs: Attrs): Value[] {
  for (let index = 0; index < inputs.length; index++) {
    if (inputs[index].owner !== undefined) inputs[index].concrete(op.name);
  }
  const variant = variantFor(op, inputs, attrs);
  const detour = variant.precondition?.(inputs, attrs, op);
  const { observer } = activity;
  if (!observer && !detour) return variant.run(inputs);
  const run = (): Value[] => (detour ? Steps.follow(detour, runUnchecked) : variant.run(inputs));
  return observer ? observer(op, inputs, attrs, run) : run();
}
