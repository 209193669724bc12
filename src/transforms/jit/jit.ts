import { DisposedError, TraceError } from '../../base/errors.js';
import { checkChoice, checkFunction, checkInteger, checkOptions } from '../../base/options.js';
import { activity } from '../../core/activity.js';
import { scope } from '../../core/claim.js';
import { isBare } from '../../core/dispatch.js';
import { NO_ATTRS, Op } from '../../core/op.js';
import { Tensor, type AnyTensor } from '../../core/tensor.js';
import { releaseAll, type ConcreteValue, type Value } from '../../core/value.js';
import { callKey } from './call-key.js';
import { TraceCache, type CachedTrace } from './trace-cache.js';

/** The options of {@link jit}. */
export interface JitOptions {
  /**
   * `'auto'`, the default, times both compilers on real calls and keeps the faster. They round differently, so name
   * one for runs that must be bit-identical.
   */
  compiler?: 'auto' | 'graph' | 'xla';
  /** How many traces to keep. The default is 32. */
  maxTraces?: number;
}

/** What a jitted function has done so far. */
export interface JitReport {
  /** How often it has traced. */
  traces: number;
  /** How many traces it holds. */
  cached: number;
  /** The compiler of the trace that was used last. */
  compiler: 'graph' | 'xla' | undefined;
  /** False while `'auto'` may yet change that compiler. */
  settled: boolean;
  /** Why that one, in words. */
  reason: string;
}

/** A function made by {@link jit}. */
export interface Jitted<Args extends unknown[], Result> extends Disposable {
  (...args: Args): Result;
  /** Runs it off the main thread. Such calls, of all jitted functions, run one at a time in the order in which they were made. */
  async(...args: Args): Promise<Result>;
  /** Says which compiler it chose, and how often it traced. */
  report(): JitReport;
  /** Frees its traces. This is never required. */
  dispose(): void;
}

/** Stands for a compiled call, to a profiler. */
const CALL = new Op('jit', { name: 'jit', inputs: [], outputs: [], attrs: [], stateful: true });

let queue: Promise<unknown> = Promise.resolve();

class JittedFunction {
  private readonly cache: TraceCache;
  private pending = 0;
  private disposed = false;

  constructor(
    private readonly f: (...args: unknown[]) => unknown,
    { compiler = 'auto', maxTraces = 32 }: JitOptions,
  ) {
    checkChoice('jit', 'compiler', compiler, ['auto', 'graph', 'xla']);
    checkInteger('jit', 'maxTraces', maxTraces, 1);
    this.cache = new TraceCache(f, compiler, maxTraces);
  }

  call(args: unknown[]): unknown {
    if (this.disposed) throw new DisposedError('jit', 'the function was disposed');
    // Tapes, transforms and detectAnomaly must see each op.
    if (!isBare() || activity.beginAudit) return scope(() => this.f(...args));
    if (this.pending > 0) throw new TraceError('jit', 'this call would overtake an async one; await that first');
    const [entry, inputs] = this.prepare(args);
    const { observer } = activity;
    activity.opCount++;
    return this.finish(
      entry,
      observer ? observer(CALL, inputs, NO_ATTRS, () => entry.executable.run(inputs)) : entry.executable.run(inputs),
    );
  }

  async callAsync(args: unknown[]): Promise<unknown> {
    if (this.disposed) throw new DisposedError('jit', 'the function was disposed');
    if (!isBare()) throw new TraceError('jit', 'an async call cannot be made under a tape or a transform');
    const [entry, inputs] = this.prepare(args);
    // The caller may dispose of the arguments, or of this function, before its turn comes.
    for (const input of inputs) input.retain();
    entry.executable.retain();
    this.pending++;
    const turn = queue.then(() => entry.executable.runAsync(inputs));
    queue = turn.catch(() => undefined);
    try {
      return this.finish(entry, await turn);
    } finally {
      this.pending--;
      entry.executable.release();
      releaseAll(inputs);
    }
  }

  report(): JitReport {
    const {
      choice,
      isSettled = false,
      reason = 'it has not been called',
    } = this.cache.latest?.executable.chooser ?? {};
    return { traces: this.cache.traceCount, cached: this.cache.size, compiler: choice, settled: isSettled, reason };
  }

  dispose(): void {
    this.disposed = true;
    this.cache.clear();
  }

  private prepare(args: unknown[]): [CachedTrace, ConcreteValue[]] {
    const tensors: AnyTensor[] = [];
    const entry = this.cache.get(callKey(args, tensors), args);
    const inputs = tensors.map(({ value }) => value.concrete('jit'));
    return [entry, inputs.concat(entry.executable.trace.captures as ConcreteValue[])];
  }

  private finish({ rebuild }: CachedTrace, outputs: readonly Value[]): unknown {
    return rebuild(outputs.map((value) => new Tensor(value)));
  }
}

/**
 * Compiles a function of tensors. It runs once for each structure, dtypes, shapes and plain values of its arguments,
 * and later calls run the recorded ops in the engine. Variable updates, optimiser steps and random draws work inside.
 */
export function jit<Args extends unknown[] = AnyTensor[], Result = AnyTensor>(
  f: (...args: Args) => Result,
  options: JitOptions = {},
): Jitted<Args, Result> {
  checkFunction('jit', f);
  checkOptions('jit', options, ['compiler', 'maxTraces']);
  const jitted = new JittedFunction(f as (...args: unknown[]) => unknown, options);
  return Object.assign((...args: Args) => jitted.call(args) as Result, {
    async: (...args: Args) => jitted.callAsync(args) as Promise<Result>,
    report: () => jitted.report(),
    dispose: () => jitted.dispose(),
    [Symbol.dispose]: () => jitted.dispose(),
  });
}
