/**
 * Products and quotients in which a zero wins over an infinity or a NaN. Masking with `where` would give the same
 * values, but would also cut the derivative with respect to the operand that is zero.
 */
import type { AnyTensor } from '../core/tensor.js';
import { DIFFERENTIABLE, binary, type AnyOperand } from './operands.js';

/** `x * y`, and 0 where `y` is 0. */
export function mulNoNan(x: AnyOperand, y: AnyOperand): AnyTensor {
  return binary('mulNoNan', 'MulNoNan', DIFFERENTIABLE, x, y);
}

/** `x / y`, and 0 where `y` is 0. */
export function divNoNan(x: AnyOperand, y: AnyOperand): AnyTensor {
  return binary('divNoNan', 'DivNoNan', DIFFERENTIABLE, x, y);
}

/** `x / y`, and 0 where `x` is 0. */
export function xdivy(x: AnyOperand, y: AnyOperand): AnyTensor {
  return binary('xdivy', 'Xdivy', DIFFERENTIABLE, x, y);
}
