/** Sorts what a tree holds into what a checkpoint stores. */
import { ArgumentError } from '../base/errors.js';
import { show } from '../base/options.js';
import { foldTree, formatPath, isContainer, isInstance, type Located, type Path } from '../base/tree.js';
import { isTensor, type AnyTensor } from '../core/tensor.js';

/** A tensor, or a variable with all the paths that lead to it, shortest first. */
export interface Held {
  readonly tensor: AnyTensor;
  readonly paths: Path[];
}

export interface Contents {
  readonly tensors: Held[];
  /** Numbers, strings and the like, and whole branches that hold nothing else. */
  readonly plain: Located<unknown>[];
}

const PRIMITIVES = ['number', 'bigint', 'boolean', 'string'];

export const pathKey = (path: Path): string => JSON.stringify(path);

function isPlainData(branch: object): boolean {
  return foldTree<boolean>(branch, {
    stopAt: (node) => node instanceof Map || isInstance(node),
    leaf: (node) => node === null || PRIMITIVES.includes(typeof node),
    container: (_node, _children, results) => results.every(Boolean),
  });
}

/** Dates, sets, promises and the like keep what they hold out of a tree's sight. */
function isOpaque(node: object): boolean {
  return !/^\[object (Object|Array|Map|Module)\]$/.test(Object.prototype.toString.call(node));
}

function byLengthThenKeys(a: Path, b: Path): number {
  return a.length - b.length || (pathKey(a) < pathKey(b) ? -1 : 1);
}

/** Every tensor and plain value of a tree. It throws on what could only be dropped. */
export function contentsOf(subject: string, tree: unknown): Contents {
  if (!isContainer(tree) && !isTensor(tree)) {
    throw new ArgumentError(subject, `expected a tree such as { model, optimizer }, but got ${show(tree)}`);
  }
  // Finds a cycle while its whole path can still be told.
  foldTree<void>(tree, { leaf: () => undefined, container: () => undefined });
  const held = new Map<object, Held>();
  const plain: Located<unknown>[] = [];
  const seen = new Set<string>();
  const visit = (node: unknown, walked: Path, inLayer: boolean): void => {
    const [path, key] = [[...walked], pathKey(walked)];
    const refuse = (problem: string): never => {
      throw new ArgumentError(subject, `${formatPath(path)} ${problem}`);
    };
    if (seen.has(key)) refuse("is in the tree twice; a Map's keys must differ as strings");
    if (path.some((name) => /[\0\p{Cs}]/u.test(name))) refuse('has a key that is not text');
    seen.add(key);
    if (isTensor(node)) {
      const identity = node.value.variable ?? path;
      const paths = held.get(identity)?.paths ?? [];
      paths.push(path);
      held.set(identity, { tensor: node, paths });
    } else if (node === null || PRIMITIVES.includes(typeof node) || (isContainer(node) && !isOpaque(node))) {
      plain.push({ leaf: node, path, inLayer });
    } else if (typeof node === 'object' && (!inLayer || (node instanceof Set && [...node].some(isTensor)))) {
      const kind = node.constructor.name;
      refuse(`is a ${kind}, which cannot be stored; use tensors, numbers, strings, arrays, objects and Maps`);
    }
  };
  foldTree<void>(tree, {
    stopAt: (node) => isOpaque(node) || (node !== tree && isPlainData(node)),
    leaf: visit,
    container: () => undefined,
  });
  const tensors = [...held.values()];
  for (const { paths } of tensors) paths.sort(byLengthThenKeys);
  return { tensors: tensors.sort((a, b) => byLengthThenKeys(a.paths[0], b.paths[0])), plain };
}
