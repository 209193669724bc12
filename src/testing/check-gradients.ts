import { ArgumentError, GradientError } from '../base/errors.js';
import { checkChoice, checkFunction, checkInteger, checkNumber, checkOptions, show } from '../base/options.js';
import { scope } from '../core/claim.js';
import { precisionOf, type Precision } from './differences.js';
import { examine, largestOf } from './examiner.js';
import { derivativeOf, numbersOf, subjectOf, tensorsOf, weightsFrom, type Mode, type Subject } from './subject.js';

/** The options of {@link checkGradients}. */
export interface CheckOptions {
  /** The highest order of derivative to check, up to 4. The default is 1. */
  order?: number;
  /** The ways of differentiating to check, in every mixture at higher orders. The default is both. */
  modes?: readonly ('reverse' | 'forward')[];
}

/** The work grows severalfold with each order. */
const HIGHEST_ORDER = 4;

const NAME = 'checkGradients';
const MODES: readonly Mode[] = ['reverse', 'forward'];
/** An input with no more numbers than this is moved one number at a time. */
const BLOCKS = 32;

function checkSuitable(subject: Subject, results: Float64Array, { tolerance }: Precision): void {
  if (subject.inputs.length === 0) {
    throw new ArgumentError(NAME, 'args holds no floating-point or complex tensor, and no trainable variable');
  }
  if (subject.outputs.length === 0) {
    throw new ArgumentError(NAME, 'the function must return a floating-point or complex tensor, or a tree with one');
  }
  if (results.some(Number.isNaN)) {
    throw new GradientError(NAME, 'the result has a NaN at these arguments; choose ones inside the domain');
  }
  const again = scope(() => numbersOf(subject.call(tensorsOf(subject.inputs))));
  const allowed = tolerance * largestOf(results);
  if (
    again.length !== results.length ||
    results.some((x, j) => x !== again[j] && !(Math.abs(x - again[j]) <= allowed))
  ) {
    const advice = 'draw random numbers outside it, and let it write to no variable';
    throw new ArgumentError(NAME, `the function gave two results for the same arguments; ${advice}`);
  }
}

/**
 * Checks the derivatives of `f(...args)` against finite differences, and throws a GradientError that names the worst
 * element and both values. Arguments and result may be trees. It differentiates each floating-point or complex tensor
 * and each trainable variable in `args`, and leaves variables as it found them. Step and tolerance suit the coarsest
 * dtype, so float64 gives the sharpest check. At a kink, any slope between those of the two sides passes.
 */
export function checkGradients<Args extends unknown[]>(
  f: (...args: Args) => unknown,
  args: readonly [...Args],
  options: CheckOptions = {},
): void {
  checkFunction(NAME, f);
  if (!Array.isArray(args)) throw new ArgumentError(NAME, `args must be an array of the arguments, not ${show(args)}`);
  checkOptions(NAME, options, ['order', 'modes']);
  const { order = 1, modes = MODES } = options;
  checkInteger(NAME, 'order', order, 1);
  checkNumber(NAME, 'order', order, { max: HIGHEST_ORDER });
  if (!Array.isArray(modes) || modes.length === 0) {
    throw new ArgumentError(NAME, `modes must be an array with 'reverse', 'forward' or both, not ${show(modes)}`);
  }
  for (const mode of modes) checkChoice(NAME, 'each of modes', mode, MODES);

  scope(() => {
    const root = subjectOf(f as (...args: unknown[]) => unknown, args);
    const results = numbersOf(tensorsOf(root.outputs));
    const precision = precisionOf([...root.inputs, ...root.outputs].map(({ x }) => x.dtype));
    checkSuitable(root, results, precision);
    const weights = weightsFrom(1);
    const settings = { precision, weights, blocks: BLOCKS, magnitude: Math.min(1, largestOf(results) || 1) };
    // Lower orders come first, since a fault in one shows in all above it.
    const queue = [{ subject: root, beneath: [] as Mode[] }];
    for (const { subject, beneath } of queue) {
      for (const mode of new Set<Mode>(modes)) {
        const used = [mode, ...beneath];
        const fault = examine(subject, mode, settings);
        if (fault) throw new GradientError(NAME, `at order ${used.length} in ${used.join(' over ')} mode, ${fault}`);
        if (used.length < order) queue.push({ subject: derivativeOf(subject, mode, weights), beneath: used });
      }
    }
  });
}
