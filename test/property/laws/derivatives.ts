/** The laws that say that derivatives are right. */
import { GradientError } from 'tapeflow';
import { examine } from '../../../src/testing/examiner.js';
import { derivativeOf, numbersOf, pullBack, pushForward, tensorsOf } from '../../../src/testing/subject.js';
import type { Subject } from '../../../src/testing/subject.js';
import type { Case } from './case.js';

const coarsest = (c: Case, { outputs }: Subject) => c.precision(tensorsOf(outputs));

function checkAgainstDifferences(c: Case, subject: Subject): void {
  const settings = { precision: coarsest(c, subject), weights: c.weights, blocks: 3, magnitude: 1 };
  const fault = examine(subject, 'reverse', settings);
  if (fault) throw new Error(fault);
}

/** ⟨u, J v⟩ by forward mode is ⟨Jᵀ u, v⟩ by reverse mode. */
function checkAdjoint(c: Case, subject: Subject, label: string): void {
  const inputs = tensorsOf(subject.inputs);
  const [u, v] = [c.vectorsLike(tensorsOf(subject.outputs)), c.vectorsLike(inputs)];
  const termsOf = (a, b) => {
    const factors = numbersOf(b);
    return numbersOf(a).map((x, index) => x * factors[index]);
  };
  const terms = [termsOf(u, pushForward(subject, inputs, v)), termsOf(v, pullBack(subject, inputs, u))];
  const [forward, reverse] = terms.map((each) => each.reduce((sum, x) => sum + x, 0));
  const size = Math.hypot(1, ...terms[0], ...terms[1]);
  if (Math.abs(forward - reverse) <= coarsest(c, subject).tolerance * size) return;
  throw new Error(`for ${label}, forward mode gives ${forward} along a direction, and reverse mode ${reverse}`);
}

/** Where a record promises no second order, it may throw. */
function atSecondOrder(c: Case, check: () => void): void {
  try {
    check();
  } catch (error) {
    if (!(c.record.order === 1 && error instanceof GradientError)) throw error;
  }
}

export function first(c: Case): void {
  const subject = c.subject();
  if (subject.inputs.length === 0 || subject.outputs.length === 0) throw new Error('there is nothing to differentiate');
  checkAgainstDifferences(c, subject);
}

export function second(c: Case): void {
  const gradient = derivativeOf(c.subject(), 'reverse', c.weights);
  atSecondOrder(c, () => checkAgainstDifferences(c, gradient));
}

/** It tracks only some inputs, which tests what rules do with `needed`. */
export function jvp(c: Case): void {
  const chosen = c.someOf(c.leaves.filter((leaf) => leaf.isDifferentiated));
  c.notes.push(`tracking ${chosen.map(({ name }) => name).join(', ')}`);
  const subject = c.subject(c.tensors(), chosen);
  checkAdjoint(c, subject, 'the op');
  atSecondOrder(c, () => checkAdjoint(c, derivativeOf(subject, 'reverse', c.weights), 'its gradient'));
  atSecondOrder(c, () => checkAdjoint(c, derivativeOf(subject, 'forward', c.weights), 'its tangent'));
}
