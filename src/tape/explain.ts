/** Puts into words why a gradient is null, sparse or dense. */
import { describe } from '../base/errors.js';
import { gradientSpec, type Value } from '../core/value.js';
import { NON_DIFFERENTIABLE } from '../gradients/non-differentiable.js';
import { canHaveGradient, endsGradients, hasDerivative, ruleFor } from '../gradients/registry.js';
import type { Entry, SparseEvent } from './backward.js';
import { CLOSURE_OP } from './closure-op.js';

function named({ op, inputs }: Entry): string {
  return `${op.name}(${inputs
    .slice(0, 4)
    .map((input) => describe(gradientSpec(input)))
    .join(', ')})`;
}

function listed(phrases: readonly string[]): string {
  const distinct = [...new Set(phrases)];
  return distinct.slice(0, 5).join('; ') + (distinct.length > 5 ? `; and ${distinct.length - 5} more` : '');
}

/** The values that the targets were computed from, whether or not a gradient can flow. */
function ancestors(entries: readonly Entry[], targets: readonly Value[]): Set<Value> {
  const found = new Set(targets);
  for (const { op, inputs, outputs } of entries.toReversed()) {
    // A custom gradient's last inputs are its results, which it cut from the body on purpose.
    const causes = op === CLOSURE_OP ? inputs.slice(0, -outputs.length) : inputs;
    if (outputs.some((output) => found.has(output))) for (const input of causes) found.add(input);
  }
  return found;
}

/** Follows the source forward: the values that its gradient flows from, the entries on the way, and where it is cut. */
function follow(
  entries: readonly Entry[],
  source: Value,
  leadsToTarget: Set<Value>,
): { flow: Set<Value>; path: Entry[]; cuts: string[] } {
  const flow = new Set([source]);
  const path: Entry[] = [];
  const cuts: string[] = [];
  for (const entry of entries) {
    const outputs = entry.outputs.filter((output) => leadsToTarget.has(output));
    if (outputs.length === 0 || !entry.inputs.some((input) => flow.has(input))) continue;
    const passing = outputs.filter((output) => entry.tracked && (canHaveGradient(output) || !hasDerivative(entry.op)));
    for (const output of passing) flow.add(output);
    if (passing.length > 0) path.push(entry);
    else if (endsGradients(entry.op)) cuts.push(`${named(entry)}, because ${NON_DIFFERENTIABLE.get(entry.op.name)}`);
    else
      cuts.push(`${named(entry)}, because its result is ${outputs[0].dtype}, and an integer or bool has no gradient`);
  }
  return { flow, path, cuts };
}

/** The first ops on the path that do more than hand the value on. */
function consumers(path: readonly Entry[], value: Value): Entry[] {
  const same = new Set([value]);
  return path.filter((entry) => {
    if (!entry.inputs.some((input) => same.has(input))) return false;
    if (ruleFor(entry.op.name)?.kind !== 'identity') return true;
    same.add(entry.outputs[0]);
    return false;
  });
}

export function explainGradient(
  entries: readonly Entry[],
  targets: readonly Value[],
  source: Value,
  sparseEvents: () => readonly SparseEvent[],
): string {
  const { flow, path, cuts } = follow(entries, source, ancestors(entries, targets));
  if (!targets.some((target) => flow.has(target))) {
    if (cuts.length > 0)
      return `The gradient is null. The path from the source to the target is cut at ${listed(cuts)}.`;
    const hint = 'Ops run outside record, and values read with item() or data(), are not followed';
    return `The gradient is null. The target does not depend on the source: no recorded op connects them. ${hint}.`;
  }
  const unruled = path.find((entry) => !hasDerivative(entry.op));
  if (unruled) return `Asking for this gradient throws: ${named(unruled)} is on the path, and has no gradient rule.`;

  const partial = cuts.length > 0 ? ` Part of the path is cut, at ${listed(cuts)}.` : '';
  const events = sparseEvents().filter(({ value }) => flow.has(value));
  const makers = new Set(
    events
      .filter(({ kind, entry }) => kind === 'made' && ruleFor((entry as Entry).op.name)?.kind !== 'identity')
      .map(({ entry }) => entry as Entry),
  );
  const users = consumers(path, source);
  if (makers.size === 0) {
    const from = users.length > 0 ? `it comes from ${listed(users.map(named))}` : 'the source is the target';
    return `The gradient is dense: ${from}. Only a gather along axis 0 gives a sparse one.${partial}`;
  }
  const origin = listed([...makers].map(named));
  const causes = events.flatMap(({ kind, value, entry }) => {
    if (kind === 'made') return [];
    if (entry) return [`passes through ${named(entry)}`];
    return consumers(path, value)
      .filter((user) => !makers.has(user))
      .map((user) => `is added to the dense gradient from ${named(user)}`);
  });
  if (causes.length === 0) return `The gradient is sparse (IndexedSlices): it comes from ${origin}.${partial}`;
  return `The gradient is dense. It is sparse at ${origin}, but then it ${listed(causes)}.${partial}`;
}
