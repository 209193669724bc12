/**
 * The body runs in full view of every layer, so that the gradient closure, which uses what the body made, can itself
 * be differentiated. The result is then cut off from the body and tied to the arguments through the closure.
 * A private tape carries gradients through the body to whatever else it used.
 */
import { isDifferentiable } from '../base/dtypes.js';
import { ArgumentError, GradientError } from '../base/errors.js';
import { checkFunction, checkSynchronous, show } from '../base/options.js';
import { locate, mapLeaves, type Located } from '../base/tree.js';
import { borrowFromScopes, scope } from '../core/claim.js';
import { isTracked, withLayer } from '../core/dispatch.js';
import type { AnyGradient } from '../core/indexed-slices.js';
import { isTensor, wrap, type AnyTensor } from '../core/tensor.js';
import { nextValueId, type Value } from '../core/value.js';
import { identity } from '../ops/identity.js';
import { Shared, withDerivative, type GradientClosure } from './closure-op.js';
import type { DenseGradients, Gradients } from './gradient-types.js';
import { Recording } from './recording.js';
import { layOut, matching } from './sources.js';

/** What the body of a {@link customGradient} returns. */
export interface CustomGradientResult<Args extends unknown[], Result> {
  /** The function's result: a tensor or a tree. */
  value: Result;
  /** From the gradient of the result to one for each argument: bare for one argument, else in an array. */
  gradient: (dy: DenseGradients<Result>) => Args extends [infer Only] ? Gradients<Only> : readonly unknown[];
}

type Body = (...args: unknown[]) => { value: unknown; gradient: (dy: unknown) => unknown };

const differentiableIn = (tree: unknown): Located<AnyTensor>[] =>
  locate(tree, isTensor).filter(({ leaf }) => isDifferentiable(leaf.dtype));

function argumentGradients(
  returned: unknown,
  args: readonly unknown[],
  sources: readonly Located<AnyTensor>[],
  needed: readonly boolean[],
): AnyGradient[] {
  const perArgument = args.length === 1 ? [returned] : returned;
  if (!Array.isArray(perArgument) || perArgument.length !== args.length) {
    throw new GradientError(
      'customGradient',
      `gradient must return an array with one entry for each of the ${args.length} arguments, not ${show(returned)}`,
    );
  }
  return sources.map(({ leaf, path, inLayer }, index) => {
    const tree: unknown = perArgument[Number(path[0])];
    if (!needed[index] || tree === null) return null;
    return matching('customGradient', `the gradient of argument ${path[0]}`, tree, {
      leaf,
      path: path.slice(1),
      inLayer,
    });
  });
}

function call(body: Body, given: unknown[]): unknown {
  // Fresh identities tell a use of an argument from a use of the same tensor through the body's closure.
  const args = mapLeaves<AnyTensor>(given, (leaf, _, inLayer) => (inLayer ? leaf : identity(leaf))) as unknown[];
  const sources = differentiableIn(args).filter(({ inLayer }) => !inLayer);
  const own = new Set(sources.map(({ leaf }) => leaf.value));
  const firstInside = nextValueId();
  const captured: AnyTensor[] = [];
  const tape = new Recording({
    watches: (value) => value.id < firstInside && !own.has(value) && isTracked(value) && captured.push(wrap(value)) > 0,
  });
  let giveBack: (() => void) | undefined;
  let backward: GradientClosure['held'] = () => [];
  const closure: GradientClosure = new Shared(
    (gradients, needed) => backward(gradients, needed),
    () => {
      tape.release();
      giveBack?.();
    },
  );
  try {
    const { value, gradient } = withLayer(tape, () => {
      const result = checkSynchronous('customGradient', body(...args));
      if (typeof result?.gradient !== 'function' || locate(result.value, isTensor).length === 0) {
        throw new ArgumentError('customGradient', `the body must return { value, gradient }, not ${show(result)}`);
      }
      // A result that was made elsewhere must pass through an op to be seen as captured.
      return {
        ...result,
        value: mapLeaves<AnyTensor>(result.value, (leaf) => (leaf.value.id < firstInside ? identity(leaf) : leaf)),
      };
    });
    const results = differentiableIn(value);
    const inputs: Value[] = [...own, ...captured.map((tensor) => tensor.value)];
    if (results.length === 0 || !inputs.some(isTracked)) return value;

    const targets = results.map(({ leaf }) => leaf.value);
    backward = (gradients, needed) => {
      const dy = layOut(value, results, gradients);
      const forArguments = needed.slice(0, own.size).includes(true)
        ? argumentGradients(gradient(dy), args, sources, needed)
        : sources.map(() => null);
      const wanted = inputs.filter((_, index) => index >= own.size && needed[index]);
      const found = tape.backpropagate({
        seeds: targets.map((target, index) => [target, gradients[index]]),
        sources: wanted,
        consume: false,
      });
      return [...forArguments, ...inputs.slice(own.size).map((input) => found[wanted.indexOf(input)] ?? null)];
    };
    // `gradient` may use what the body made, and anything else that is in reach of it.
    giveBack = borrowFromScopes();
    const outputs = withDerivative(
      inputs,
      results.map(({ leaf }) => leaf),
      closure,
    );
    let next = 0;
    return mapLeaves<AnyTensor>(value, (leaf) => {
      if (!isDifferentiable(leaf.dtype)) return wrap(leaf.value);
      // Where `gradient` uses the result, higher orders then go through the custom rule and not the body.
      leaf.rebind(outputs[next].take());
      return outputs[next++];
    });
  } finally {
    closure.release();
  }
}

/**
 * Gives a function a gradient of your own. `gradient` is a plain closure over anything that the body made; higher
 * orders differentiate it in turn. Tracked values that the body captures get their gradients through the body.
 */
export function customGradient<Args extends unknown[] = AnyTensor[], Result = AnyTensor>(
  body: (...args: Args) => CustomGradientResult<Args, Result>,
): (...args: Args) => Result {
  checkFunction('customGradient', body);
  return (...args) => scope(() => call(body as unknown as Body, args) as Result);
}
