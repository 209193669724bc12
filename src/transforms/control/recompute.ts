import type { Attrs } from '../../backend/attrs.js';
import { checkFunction, checkSynchronous } from '../../base/options.js';
import { locate, mapLeaves } from '../../base/tree.js';
import { valuesFrom } from '../../core/apply.js';
import { dispose, keep, scope } from '../../core/claim.js';
import { dispatch, isBare, isTracked, withLayer, type Interpreter } from '../../core/dispatch.js';
import type { Op } from '../../core/op.js';
import { isTensor, wrap, type AnyTensor } from '../../core/tensor.js';
import type { Value } from '../../core/value.js';
import { canHaveGradient } from '../../gradients/registry.js';
import { stopGradient } from '../../ops/identity.js';
import { Shared, withDerivative, type GradientClosure } from '../../tape/closure-op.js';
import { denseResult } from '../arguments.js';
import { InstructionLog } from './program.js';
import { pullBack } from './pull-back.js';
import { performSaving } from './replay.js';

/** Runs ops where no tape beneath can see them, and logs them to be run again. */
class Hider implements Interpreter {
  readonly log = new InstructionLog();
  /** The values from outside, which are all that is kept. */
  readonly outside = new Map<Value, AnyTensor>();
  readonly residuals: AnyTensor[] = [];

  use(value: Value): void {
    if (!this.log.has(value) && !this.outside.has(value)) this.outside.set(value, keep(wrap(value)));
  }

  apply(op: Op, inputs: readonly Value[], attrs: Attrs): Value[] {
    // A read stays in view, and its result comes in from outside. So it is not repeated after the variable changed.
    if (inputs[0]?.variable && (op.name === 'ReadVariableOp' || op.name === 'Alias'))
      return dispatch(op, inputs, attrs);
    const outputs = valuesFrom(() => {
      for (const input of inputs) this.use(input);
      const hidden = inputs.map((input) =>
        this.outside.has(input) && !input.variable && isTracked(input) ? stopGradient(wrap(input)) : wrap(input),
      );
      return performSaving({ op, inputs, attrs }, hidden, this.residuals);
    });
    this.log.add({ op, inputs, outputs, attrs });
    return outputs;
  }

  tracks(value: Value): boolean {
    return this.log.has(value) ? canHaveGradient(value) : isTracked(value);
  }
}

function runHidden(run: () => unknown): unknown {
  const hider = new Hider();
  const { log, outside, residuals } = hider;
  const results: Value[] = [];
  const closure: GradientClosure = new Shared(
    (gradients, needed) => {
      const program = { inputs: [...outside.keys()], instructions: log.instructions, results };
      return pullBack(program, [...outside.values()], residuals, gradients, needed);
    },
    () => {
      log.release();
      dispose([outside, residuals]);
    },
  );
  try {
    const result = withLayer(hider, () => scope(() => denseResult('recompute', run())));
    const values = locate(result, isTensor)
      .map(({ leaf }) => leaf)
      .filter(({ value }) => canHaveGradient(value));
    for (const { value } of values) hider.use(value);
    results.push(...values.map(({ value }) => value));
    const outputs = withDerivative([...outside.keys()], values, closure);
    return mapLeaves<AnyTensor>(result, (leaf) => (canHaveGradient(leaf.value) ? outputs.shift() : leaf));
  } finally {
    closure.release();
  }
}

/**
 * Trades time for memory: a tape keeps none of the activations of `f`, and the backward pass runs its ops again, with
 * the same random draws. Writes to variables happen once.
 */
export function recompute<Args extends unknown[] = AnyTensor[], Result = AnyTensor>(
  f: (...args: Args) => Result,
): (...args: Args) => Result {
  checkFunction('recompute', f);
  return (...args) =>
    scope(() => (isBare() ? checkSynchronous('recompute', f(...args)) : (runHidden(() => f(...args)) as Result)));
}
