/** Reads integers with no op, so that the eager interpreter's own checks can. */
import { readInto } from '../backend/handles.js';
import { LAYOUTS, isDifferentiable } from '../base/dtypes.js';
import { DTypeError } from '../base/errors.js';
import { sizeOf } from '../base/shapes.js';
import type { Value } from './value.js';

/** Integer tensors up to this size keep a copy of their elements in JavaScript. */
export const HOST_COPY_LIMIT = 64;

/** The elements of an integer value such as an axis or a shape. It throws if they are not known, as in a trace. */
export function readIntegers(source: Value, subject: string): readonly number[] {
  const value = source.concrete(subject);
  if (value.host) return value.host;
  const { array } = LAYOUTS[value.dtype];
  if (!array || isDifferentiable(value.dtype)) throw new DTypeError(subject, 'expected integers', [value]);
  const data = new array(sizeOf(value.shape));
  readInto(value.handle, data);
  const integers: number[] = [];
  for (let index = 0; index < data.length; index++) integers.push(Number(data[index]));
  if (integers.length <= HOST_COPY_LIMIT) value.host = integers;
  return integers;
}
