import { ArgumentError, FileError } from '../base/errors.js';
import { checkChoice, checkOptions } from '../base/options.js';
import { formatPath, nodeAt, type Path } from '../base/tree.js';
import { scope } from '../core/claim.js';
import { isTensor, wrap } from '../core/tensor.js';
import { releaseAll, type ConcreteValue } from '../core/value.js';
import { isVariable } from '../ops/variable.js';
import { contentsOf, type Held } from './contents.js';
import { inTurn } from './directory.js';
import { listed } from './faults.js';
import { Matching } from './matching.js';
import { withOpened } from './open.js';
import { readEntries } from './read.js';
import { Place } from './storage/place.js';
import { checkNotTracing, haveSameElements } from './values.js';

const SUBJECT = 'checkpoint.restore';

/** The options of {@link restore}. */
export interface RestoreOptions {
  /** Allows entries that only the tree or only the checkpoint has. The default is false. */
  partial?: boolean;
}

/** What {@link restore} did. */
export interface Restored {
  /** The checkpoint's prefix, or the file. */
  readonly path: string;
  /** What the tree has and the checkpoint lacks. It was left as it was. */
  readonly missing: readonly string[];
  /** What the checkpoint has and the tree lacks. */
  readonly extra: readonly string[];
}

function checkFit(path: string, matching: Matching, partial: boolean): void {
  const { missing, extra, misshapen, tensors, scalars, plain } = matching;
  const incomplete = missing.length + extra.length > 0;
  const unrelated = incomplete && tensors.length + scalars.length + plain.length === 0;
  if (misshapen.length === 0 && !unrelated && (partial || !incomplete)) return;
  const lists = { 'missing from it': missing, 'extra in it': extra, misshapen };
  const lines = Object.entries(lists).flatMap(([title, items]) => (items.length ? `  ${title}: ${listed(items)}` : []));
  if (incomplete && !partial && !unrelated) lines.push('To restore only what both have, pass { partial: true }.');
  throw new FileError(path, ['it does not fit the tree, so nothing was restored.', ...lines].join('\n'));
}

/** The value for each tensor. A shared variable may have several entries, which must then agree. */
function valuesFor(path: string, matching: Matching, values: Map<string, ConcreteValue>): Map<Held, ConcreteValue> {
  const chosen = new Map<Held, ConcreteValue>();
  for (const [held, name] of matching.tensors) {
    const [value, other] = [values.get(name) as ConcreteValue, chosen.get(held)];
    if (other && !haveSameElements(value, other)) {
      const paths = held.paths.map(formatPath).join(' and ');
      throw new FileError(path, `${paths} differ in it, but are one variable in the tree, so nothing was restored`);
    }
    chosen.set(held, value);
  }
  return chosen;
}

function plainFrom(path: string, at: Path, value: ConcreteValue, current: unknown): unknown {
  const element = scope(() => wrap(value).item());
  if (typeof current !== 'number' || typeof element !== 'bigint') return element;
  if (Number.isSafeInteger(Number(element))) return Number(element);
  throw new FileError(path, `${formatPath(at)} is ${element} in it, which a number cannot hold; use a bigint`);
}

/** A function that replaces the node at a path. It throws now if that would fail. */
function setterOf(tree: unknown, path: Path): (value: unknown) => void {
  const [parent, key] = [nodeAt(tree, path.slice(0, -1)) as object, path.at(-1) as string];
  if (parent instanceof Map) {
    const original = parent.has(key) ? key : [...parent.keys()].find((candidate) => String(candidate) === key);
    return (value) => void parent.set(original, value);
  }
  const property = Object.getOwnPropertyDescriptor(parent, key);
  if (property?.writable || property?.set) return (value) => void Reflect.set(parent, key, value);
  throw new ArgumentError(SUBJECT, `${formatPath(path)} is read-only, so nothing was restored`);
}

/** All that can fail comes before the first change. */
function fill(path: string, tree: unknown, matching: Matching, values: Map<string, ConcreteValue>): void {
  const changes: (() => void)[] = [];
  const replace = (at: Path, make: () => unknown): void => {
    const set = setterOf(tree, at);
    changes.push(() => set(make()));
  };
  for (const [{ tensor, paths }, value] of valuesFor(path, matching, values)) {
    if (!isVariable(tensor)) replace(paths[0], () => wrap(value));
    else if (tensor.value) changes.push(() => scope(() => void tensor.assign(wrap(value))));
  }
  for (const [current, name] of matching.scalars) {
    const value = plainFrom(path, current.path, values.get(name) as ConcreteValue, current.value);
    replace(current.path, () => value);
  }
  for (const saved of matching.plain) {
    if (!Object.is(nodeAt(tree, saved.path), saved.value)) replace(saved.path, () => saved.value);
  }
  for (const change of changes) change();
}

/**
 * Fills a tree from a checkpoint, or from any file that {@link read} takes. Variables are assigned; tensors and plain
 * values are replaced in the objects that hold them. If anything does not fit or cannot be read, nothing changes.
 */
export async function restore(path: string | URL, tree: unknown, options: RestoreOptions = {}): Promise<Restored> {
  const place = Place.of(SUBJECT, path);
  checkOptions(SUBJECT, options, ['partial']);
  const { partial = false } = options;
  checkChoice(SUBJECT, 'partial', partial, [true, false]);
  checkNotTracing(SUBJECT);
  if (isTensor(tree) && !isVariable(tree)) {
    throw new ArgumentError(SUBJECT, 'a tensor cannot change; pass a variable, or an object that holds the tensor');
  }
  const contents = contentsOf(SUBJECT, tree);
  const { source, matching, values } = await inTurn(() =>
    withOpened(place, async ({ path: source, tensors, structure }) => {
      const matching = new Matching(contents, tensors, await structure());
      checkFit(source, matching, partial);
      const names = [...matching.tensors, ...matching.scalars].map(([, name]) => name);
      return { source, matching, values: await readEntries(tensors, names) };
    }),
  );
  try {
    fill(source, tree, matching, values);
  } finally {
    releaseAll([...values.values()]);
  }
  if (matching.differing.length > 0) {
    const advice = "A class's plain fields are taken as its settings, and are not restored; keep state in variables";
    process.emitWarning(`${source} was saved with other values of ${listed(matching.differing)}. ${advice}.`, {
      type: 'TapeflowWarning',
      code: 'TAPEFLOW_FIELDS_DIFFER',
    });
  }
  return { path: source, missing: matching.missing, extra: matching.extra };
}
