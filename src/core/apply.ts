/** Where tensors enter and leave the interpreter stack. */
import type { Attrs } from '../backend/attrs.js';
import { EngineError } from '../base/errors.js';
import { Claim, openScope } from './claim.js';
import { collect, collector } from './collector.js';
import { dispatch } from './dispatch.js';
import { NO_ATTRS, opNamed, type Op } from './op.js';
import { Tensor, checkTensor, type AnyTensor } from './tensor.js';
import { Value, releaseAll } from './value.js';

/** A tensor or a variable, which is read; or a borrowed value such as a constant or a variable's handle. */
export type Input = AnyTensor | Value;

function dispatchInputs(op: Op, operands: readonly Input[], attrs: Attrs): Value[] {
  const inputs: Value[] = [];
  try {
    for (let index = 0; index < operands.length; index++) {
      const operand = operands[index];
      if (operand instanceof Tensor) inputs.push(operand.take());
      else if (operand instanceof Value) inputs.push(operand.retain());
      else checkTensor(op.name, operand);
    }
    return dispatch(op, inputs, attrs);
  } catch (error) {
    const outOfMemory = error instanceof EngineError && error.code === 'RESOURCE_EXHAUSTED';
    if (!outOfMemory || !collector.automatic || op.def.stateful || inputs.length < operands.length) throw error;
    collect();
    return dispatch(op, inputs, attrs);
  } finally {
    releaseAll(inputs);
  }
}

/** Applies an op, and returns its flat list of outputs. */
export function applyAll(op: Op | string, operands: readonly Input[], attrs: Attrs = NO_ATTRS): AnyTensor[] {
  return dispatchInputs(typeof op === 'string' ? opNamed(op) : op, operands, attrs).map((value) => new Tensor(value));
}

/** Applies an op that has one output. */
export function apply(op: Op | string, operands: readonly Input[], attrs: Attrs = NO_ATTRS): AnyTensor {
  return new Tensor(dispatchInputs(typeof op === 'string' ? opNamed(op) : op, operands, attrs)[0]);
}

/** For interpreters and primitives: runs `fn` in a scope, and returns claims on the values of its tensors. */
export function valuesFrom(fn: () => readonly AnyTensor[]): Value[];
export function valuesFrom(fn: () => readonly AnyTensor[] | undefined): Value[] | undefined;
export function valuesFrom(fn: () => readonly AnyTensor[] | undefined): Value[] | undefined {
  const start = openScope();
  try {
    return fn()?.map((tensor) => tensor.take());
  } finally {
    Claim.closeScope(start, undefined);
  }
}
