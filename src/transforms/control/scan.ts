import type { DType } from '../../base/dtypes.js';
import { ArgumentError, ShapeError } from '../../base/errors.js';
import { checkFunction, checkInteger, checkOptions, checkSynchronous, show } from '../../base/options.js';
import { locate, mapLeaves } from '../../base/tree.js';
import { scope } from '../../core/claim.js';
import { isTensor, type AnyTensor, type Tensor } from '../../core/tensor.js';
import { denseResult } from '../arguments.js';
import { scanFlat } from './scan-op.js';
import { Structure } from './structure.js';

/** The options of {@link scan}. */
export interface ScanOptions {
  /** The number of steps. It is needed only where `xs` has no tensors. */
  length?: number;
  /** Goes from the last slice to the first. The outputs keep the order of the inputs. */
  reverse?: boolean;
}

function lengthOf(xs: readonly AnyTensor[], given: number | undefined): number {
  if (given !== undefined) checkInteger('scan', 'length', given, 0);
  if (xs.some(({ rank }) => rank === 0)) throw new ShapeError('scan', 'xs needs an axis to step along', xs);
  const length = given ?? xs[0]?.shape[0];
  if (length === undefined)
    throw new ArgumentError('scan', 'xs has no tensors, so give the number of steps as { length }');
  if (length < 0 || xs.some(({ shape }) => shape[0] !== length))
    throw new ShapeError('scan', `all of xs must have ${length} slices along axis 0`, xs);
  return length;
}

/**
 * Steps through the slices of `xs` along axis 0. `f(carry, x)` returns `[carry, y]`, and the result is the last carry
 * with every `y` stacked. Under `jit` it is one loop in the engine, however long.
 */
export function scan<D extends DType, X, Y>(
  f: (carry: Tensor<D>, x: X) => readonly [Tensor<NoInfer<D>>, Y],
  initial: Tensor<D>,
  xs: X,
  options?: ScanOptions,
): [Tensor<D>, Y];
/** The same, with a tree as the carry. */
export function scan<Carry, X, Y>(
  f: (carry: Carry, x: X) => readonly [Carry, Y],
  initial: Carry,
  xs: X,
  options?: ScanOptions,
): [Carry, Y];
export function scan<Carry, X, Y>(
  f: (carry: Carry, x: X) => readonly [Carry, Y],
  initial: Carry,
  xs: X,
  options: ScanOptions = {},
): [Carry, Y] {
  checkFunction('scan', f);
  checkOptions('scan', options, ['length', 'reverse']);
  if (typeof initial === 'number')
    throw new ArgumentError('scan', 'the carry must hold tensors; wrap the number in tensor()');
  return scope(() => {
    const [start, inputs] = [denseResult('scan', initial), denseResult('scan', xs)];
    const [carry, sliced] = [start, inputs].map((tree) => locate(tree, isTensor).map(({ leaf }) => leaf));
    const carried = new Structure(start);
    let output: Structure | undefined;
    const step = (now: AnyTensor[], slices: AnyTensor[]): AnyTensor[] => {
      let next = 0;
      const result = checkSynchronous(
        'scan',
        f(carried.fill(now) as Carry, mapLeaves(inputs, () => slices[next++]) as X),
      );
      if (!Array.isArray(result) || result.length !== 2)
        throw new ArgumentError('scan', `the function must return [carry, y], not ${show(result)}`);
      const [after, y] = denseResult('scan', result) as unknown[];
      output ??= new Structure(y);
      return [
        ...carried.flatten(after, 'scan', ['the initial carry', 'the next carry']),
        ...output.flatten(y, 'scan', ['the first output', 'a later one']),
      ];
    };
    const results = scanFlat({
      length: lengthOf(sliced, options.length),
      reverse: options.reverse ?? false,
      carry,
      xs: sliced,
      step,
    });
    return [carried.fill(results) as Carry, output?.fill(results.slice(carry.length)) as Y];
  });
}
