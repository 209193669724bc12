/** Running totals along an axis. */
import type { Float, Numeric } from '../base/dtypes.js';
import { checkChoice, checkOptions } from '../base/options.js';
import { axisOf } from '../base/shapes.js';
import { apply } from '../core/apply.js';
import { scalarValue } from '../core/constants.js';
import type { AnyTensor, Tensor } from '../core/tensor.js';
import { FLOAT, NUMERIC, checkKind, type Kind } from './operands.js';
import { inFullPrecision } from './precision.js';
import { flatten } from './shape.js';

/** The options of a running total. */
export interface CumulativeOptions {
  /** The axis to run along. Without one, the tensor is flattened first. */
  axis?: number;
  /** Leaves each element out of its own total. */
  exclusive?: boolean;
  /** Runs from the end of the axis to its start. */
  reverse?: boolean;
}

function accumulate(subject: string, op: string, kind: Kind, x: AnyTensor, options: CumulativeOptions): AnyTensor {
  checkKind(subject, x, kind);
  checkOptions(subject, options, ['axis', 'exclusive', 'reverse']);
  const { axis, exclusive = false, reverse = false } = options;
  checkChoice(subject, 'exclusive', exclusive, [true, false]);
  checkChoice(subject, 'reverse', reverse, [true, false]);
  const along = axis === undefined ? 0 : axisOf(subject, axis, x);
  return inFullPrecision(x, (wide) =>
    apply(op, [axis === undefined ? flatten(wide) : wide, scalarValue(along, 'int32')], { exclusive, reverse }),
  );
}

/** The running sum. */
export function cumsum<D extends Numeric>(x: Tensor<D>, options: CumulativeOptions = {}): Tensor<D> {
  return accumulate('cumsum', 'Cumsum', NUMERIC, x, options);
}

/** The running product. Its derivatives are exact where elements are zero. */
export function cumprod<D extends Numeric>(x: Tensor<D>, options: CumulativeOptions = {}): Tensor<D> {
  return accumulate('cumprod', 'Cumprod', NUMERIC, x, options);
}

/** The running {@link logsumexp}. */
export function cumulativeLogsumexp<D extends Float>(x: Tensor<D>, options: CumulativeOptions = {}): Tensor<D> {
  return accumulate('cumulativeLogsumexp', 'CumulativeLogsumexp', FLOAT, x, options);
}
