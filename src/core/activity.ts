import type { Attrs } from '../backend/attrs.js';
import type { Op } from './op.js';
import type { Value } from './value.js';

/** A forward op, as the backward pass remembers it. */
export interface ForwardCall {
  readonly op: Op;
  readonly inputs: readonly Value[];
  /** Where the user's code made the call; known only under `detectAnomaly`. */
  readonly site: Error | undefined;
}

/** Wraps each kernel run: it must call `run` once, and return its result. */
export type Observer = (op: Op, inputs: readonly Value[], attrs: Attrs, run: () => Value[]) => Value[];

interface Activity {
  /** The device that `withDevice` chose, such as `CPU:1`. */
  device: string | undefined;
  observer: Observer | undefined;
  /** Set while a backward function runs. */
  backwardOf: ForwardCall | undefined;
  /** Set under `detectAnomaly`: sees each gradient that a backward function returns. */
  checkGradient: ((gradient: Value, of: ForwardCall) => void) | undefined;
  /** Kernels run so far. */
  opCount: number;
}

/** What the library is in the middle of. Whoever sets a field restores it in a `finally`. */
export const activity: Activity = {
  device: undefined,
  observer: undefined,
  backwardOf: undefined,
  checkGradient: undefined,
  opCount: 0,
};

/** The stack here, deep enough to reach the user's code. */
export function callSite(): Error {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 100;
  const site = new Error();
  Error.stackTraceLimit = limit;
  return site;
}
