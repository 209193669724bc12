/** Finds an optimiser's parameters in a tree, and their gradients in another. */
import { isDifferentiable } from '../base/dtypes.js';
import { ArgumentError, GradientError } from '../base/errors.js';
import { formatPath, locate, type Located } from '../base/tree.js';
import { IndexedSlices, type AnyGradient } from '../core/indexed-slices.js';
import { Tensor, isTensor, type AnyTensor } from '../core/tensor.js';
import { Variable, type AnyVariable } from '../ops/variable.js';
import { matching } from '../tape/sources.js';

/** The key under which state for a parameter is stored. */
export function slotKey({ path }: Located<unknown>): string {
  return path.map(encodeURIComponent).join('/') || 'parameter';
}

const ADVICE = 'it takes the gradients, as tape.gradient(loss, parameters) returns them';

const pathKey = ({ path }: Located<unknown>): string => JSON.stringify(path);

export class Parameters {
  /** Each variable once, frozen ones too. A shared one is at its path that sorts first, whatever the order of keys. */
  readonly distinct: readonly Located<AnyVariable>[];
  private readonly paths: ReadonlySet<string>;

  constructor(
    private readonly subject: string,
    tree: unknown,
  ) {
    const leaves = locate(tree, isTensor);
    const stray = leaves.find(({ leaf, inLayer }) => !inLayer && !(leaf instanceof Variable));
    if (stray)
      throw new ArgumentError(
        subject,
        `the parameter at ${formatPath(stray.path)} is a tensor, which cannot change; wrap it in variable()`,
      );
    const variables = leaves.filter(
      ({ leaf }) => leaf instanceof Variable && isDifferentiable(leaf.dtype),
    ) as Located<AnyVariable>[];
    if (variables.length === 0)
      throw new ArgumentError(subject, 'the parameters must be a tree with floating-point variables in it');
    const lastFirst = variables.toSorted((a, b) => (pathKey(a) < pathKey(b) ? 1 : -1));
    this.distinct = [...new Map(lastFirst.map((found) => [found.leaf.value.variable, found])).values()].reverse();
    this.paths = new Set(leaves.map(pathKey));
  }

  /** Those of `distinct` that are not frozen now. */
  get trainable(): Located<AnyVariable>[] {
    return this.distinct.filter(({ leaf }) => leaf.trainable);
  }

  /** The gradient of each of `distinct`; null for a frozen one. It throws, with the path, where the tree does not fit. */
  gradientsFrom(method: string, tree: unknown): AnyGradient[] {
    const subject = `${this.subject}.${method}`;
    if (tree === undefined || typeof tree === 'function') throw new GradientError(subject, ADVICE);
    const gradients = this.distinct.map((parameter) =>
      parameter.leaf.trainable ? matching(subject, 'the gradient', tree, parameter) : null,
    );
    if (this.distinct.some(({ leaf }, index) => gradients[index] === leaf))
      throw new GradientError(subject, `these are the parameters themselves; ${ADVICE}`);
    const given = locate(tree, (node): node is AnyTensor => node instanceof Tensor || node instanceof IndexedSlices);
    if (given.length !== gradients.filter(Boolean).length) {
      const extra = given.find((found) => !this.paths.has(pathKey(found)));
      if (extra) throw new ArgumentError(subject, `there is a gradient at ${formatPath(extra.path)}, but no parameter`);
    }
    return gradients;
  }
}
