/** Traces a function of trees into an engine function of flat values. */
import type { EngineFunction } from '../../backend/function.js';
import { checkSynchronous } from '../../base/options.js';
import { mapLeaves } from '../../base/tree.js';
import { scope } from '../../core/claim.js';
import { Tensor, type AnyTensor } from '../../core/tensor.js';
import { releaseAll, type Value } from '../../core/value.js';
import { Variable } from '../../ops/variable.js';
import { Tracer, type TracerSettings, type ValueSpec } from './tracer.js';

/** Stands in a traced result for the flat output of this index. */
class Hole {
  constructor(readonly index: number) {}
}

/** A traced function. It takes the tensors of the arguments in order, and then the captures. */
export class Trace {
  constructor(
    readonly main: EngineFunction,
    /** The functions that `main` calls, each after those that it calls. */
    readonly callees: readonly EngineFunction[],
    readonly parameters: readonly Value[],
    /** The outside tensors and variable handles that it uses, with a claim on each. */
    readonly captures: readonly Value[],
    readonly results: readonly ValueSpec[],
  ) {}

  release(): void {
    this.main.delete();
    for (const callee of this.callees.toReversed()) callee.delete();
    releaseAll(this.captures);
  }
}

export interface TraceOptions extends TracerSettings {
  /** The dtype and shape to trace an argument's tensor with, if not its own. A size of -1 is left free. */
  readonly specOf?: (leaf: AnyTensor) => ValueSpec;
}

/** Makes the function's result from its flat outputs. */
export type Rebuild = (outputs: readonly AnyTensor[]) => unknown;

function rebuilder(template: unknown): Rebuild {
  if (template instanceof Hole) return (outputs) => outputs[0];
  return (outputs) =>
    mapLeaves<Hole>(
      template,
      ({ index }) => outputs[index],
      (node) => node instanceof Hole,
    );
}

/** Runs `f` once on stand-ins for the tensors in `args`. Variables, in arguments and results alike, stay themselves. */
export function trace(
  f: (...args: never[]) => unknown,
  args: readonly unknown[],
  options: TraceOptions = {},
): [Trace, Rebuild] {
  const tracer = new Tracer(false, options);
  try {
    let traced: [Trace, Rebuild] | undefined;
    scope(() => {
      const parameters: Value[] = [];
      const standIns = mapLeaves<AnyTensor>(args, (leaf) => {
        if (leaf instanceof Variable) return leaf;
        parameters.push(
          tracer.parameter(options.specOf?.(leaf) ?? { dtype: leaf.dtype, shape: leaf.shape, device: leaf.device }),
        );
        return new Tensor(parameters.at(-1) as Value);
      });
      const result = tracer.run(() => checkSynchronous('jit', f(...(standIns as never[]))));
      const results: Value[] = [];
      const template = mapLeaves<AnyTensor>(result, (leaf) =>
        leaf instanceof Variable ? leaf : new Hole(results.push(leaf.value) - 1),
      );
      const main = tracer.finish(results);
      const specs = results.map(({ dtype, shape }) => ({ dtype, shape }));
      traced = [
        new Trace(main, tracer.callees.splice(0), parameters, tracer.captures.splice(0), specs),
        rebuilder(template),
      ];
    });
    return traced as [Trace, Rebuild];
  } finally {
    tracer.close();
  }
}
