/** Finds the sources and targets in trees, and lays gradients out like them. */
import { isDifferentiable } from '../base/dtypes.js';
import { ArgumentError, GradientError, describe } from '../base/errors.js';
import { show } from '../base/options.js';
import { sameShape } from '../base/shapes.js';
import { formatPath, locate, mirror, nodeAt, type Located, type Path } from '../base/tree.js';
import { IndexedSlices, type AnyGradient } from '../core/indexed-slices.js';
import { Tensor, isTensor, type AnyTensor } from '../core/tensor.js';
import { Variable } from '../ops/variable.js';

/** Within a layer, only trainable variables are parameters. The rest is its state: statistics, masks, generators. */
function isLayerState(leaf: AnyTensor, inLayer: boolean): boolean {
  return inLayer && !(leaf instanceof Variable && leaf.trainable && isDifferentiable(leaf.dtype));
}

/** Where a message says a leaf is: nothing for a bare tensor. */
export function at(path: Path): string {
  return path.length === 0 ? '' : ` at ${formatPath(path)}`;
}

/**
 * The leaves of a tree that are to have gradients. A layer's state is not among them, unless `isWatched` says so.
 * Anything else that cannot have a gradient throws.
 */
export function sourcesIn(
  subject: string,
  tree: unknown,
  isWatched: (leaf: AnyTensor) => boolean,
): Located<AnyTensor>[] {
  const leaves = locate(tree, isTensor);
  if (leaves.length === 0 && (typeof tree !== 'object' || tree === null)) {
    throw new ArgumentError(subject, `the source must be a tensor or a tree of tensors, not ${show(tree)}`);
  }
  const sources = leaves.filter(
    ({ leaf, inLayer }) => !isLayerState(leaf, inLayer) || (isDifferentiable(leaf.dtype) && isWatched(leaf)),
  );
  for (const { leaf, path } of sources) {
    if (isDifferentiable(leaf.dtype)) continue;
    const kind = /int/.test(leaf.dtype) ? `an integer tensor (${leaf.dtype})` : `a ${leaf.dtype} tensor`;
    throw new GradientError(
      subject,
      `the source${at(path)} is ${kind}; only floating-point and complex ones have gradients`,
      [leaf],
    );
  }
  return sources;
}

/** For a gradient of a variable that stands in several places of a tree: that variable, so that a norm counts it once. */
export const sharedSourceOf = new WeakMap<object, object>();

function noteShared(sources: readonly Located<AnyTensor>[], gradients: readonly unknown[]): void {
  const firsts = new Map<object, object>();
  sources.forEach(({ leaf }, index) => {
    // A pullback outlives the tensors that stood for its sources.
    const [variable, gradient] = [!leaf.isDisposed && leaf.value.variable, gradients[index]];
    if (!variable || !gradient) return;
    const first = firsts.get(variable);
    if (first) sharedSourceOf.set(first, variable).set(gradient, variable);
    else firsts.set(variable, gradient);
  });
}

/** A tree like `tree` with `gradients[i]` in the place of `sources[i]`. */
export function layOut(tree: unknown, sources: readonly Located<AnyTensor>[], gradients: readonly unknown[]): unknown {
  if (tree instanceof Tensor) return gradients[0];
  noteShared(sources, gradients);
  let next = 0;
  return mirror(tree, (leaf, path) => {
    const source = sources[next];
    return source?.leaf === leaf &&
      source.path.length === path.length &&
      source.path.every((key, index) => key === path[index])
      ? gradients[next++]
      : undefined;
  });
}

/** The gradient or tangent in `tree` that goes with a leaf of another tree. Null means zero. */
export function matching(
  subject: string,
  name: string,
  tree: unknown,
  { leaf, path }: Located<AnyTensor>,
): AnyGradient {
  const found = nodeAt(tree, path);
  if (found === null) return null;
  const isGradient = found instanceof Tensor || found instanceof IndexedSlices;
  if (isGradient && found.dtype === leaf.dtype && sameShape(found.shape, leaf.shape)) return found;
  const given = isGradient ? describe(found) : show(found);
  throw new GradientError(subject, `${name}${at(path)} must be ${describe(leaf)}, not ${given}`);
}
