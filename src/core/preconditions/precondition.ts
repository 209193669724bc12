/** What a precondition is, and how an interpreter follows one that reroutes a call. */
import type { Attrs } from '../../backend/attrs.js';
import { handleFromBytes } from '../../backend/handles.js';
import type { EngineDType } from '../../base/dtypes.js';
import type { Shape } from '../../base/shapes.js';
import { NO_ATTRS, opNamed, type Op } from '../op.js';
import { ConcreteValue, releaseAll, type Value } from '../value.js';

/** Carries out a call with other ops, or with more of them. */
export type Detour = (steps: Steps) => readonly Value[];

/**
 * Throws on a call that the engine would abort on, or answer with garbage. It returns a detour for a sound call that
 * the kernel gets wrong, and for a check of elements that must wait until the op runs.
 * Under jit, inputs may be symbolic and sizes may be -1. The dtypes and the types of the attrs are already checked.
 */
export type Precondition = (inputs: readonly Value[], attrs: Attrs, op: Op) => Detour | void;

/** Preconditions by the names of their ops, which white space separates. */
export type Preconditions = Readonly<Record<string, Precondition>>;

type Run = (op: Op, inputs: readonly Value[], attrs: Attrs) => Value[];

/** The means of a detour. Its ops meet no precondition, and what they make is freed when it ends. */
export class Steps {
  private readonly made: Value[] = [];

  private constructor(private readonly runUnchecked: Run) {}

  /** Returns values that the caller must release. */
  static follow(detour: Detour, runUnchecked: Run): Value[] {
    const steps = new Steps(runUnchecked);
    try {
      return detour(steps).map((value) => value.retain());
    } finally {
      releaseAll(steps.made);
    }
  }

  all(op: Op | string, inputs: readonly Value[], attrs: Attrs = NO_ATTRS): Value[] {
    const outputs = this.runUnchecked(typeof op === 'string' ? opNamed(op) : op, inputs, attrs);
    this.made.push(...outputs);
    return outputs;
  }

  one(op: Op | string, inputs: readonly Value[], attrs: Attrs = NO_ATTRS): Value {
    return this.all(op, inputs, attrs)[0];
  }

  /** A scalar or a vector. */
  constant(numbers: number | readonly number[], dtype: EngineDType = 'int32'): Value {
    const shape = typeof numbers === 'number' ? [] : [numbers.length];
    const wide = new ConcreteValue(
      handleFromBytes('float64', shape, Float64Array.from([numbers].flat())),
      'float64',
      shape,
    );
    this.made.push(wide);
    return this.one('Cast', [wide], { DstT: dtype });
  }

  zeros(shape: Shape, dtype: EngineDType): Value {
    return this.one('Fill', [this.constant(shape, 'int64'), this.constant(0, dtype)]);
  }
}
