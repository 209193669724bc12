/** A fixed list of kernel calls, which the floor runs one by one or as one function. */
import { encodeAttr, type Attrs, type EncodedAttrs } from '../../src/backend/attrs.js';
import type { Pointer } from '../../src/backend/drivers/driver.js';
import { deleteHandle, handleFromBytes } from '../../src/backend/handles.js';
import { Kernel } from '../../src/backend/kernel.js';
import { readOpDef } from '../../src/backend/op-defs.js';
import type { RawArray } from '../child/data.js';

/** A place for a handle. The dtype and shape of an intermediate result are not tracked. */
export interface Slot {
  handle: Pointer;
  readonly dtype: 'float32' | 'int32' | 'resource';
  readonly shape: number[];
}

export interface Call {
  readonly op: string;
  readonly attrs: EncodedAttrs;
  readonly inputs: Slot[];
  readonly outputs: Slot[];
}

/** The name with which the engine makes a new variable each time. */
const ANONYMOUS = 'cd2c89b7-88b7-44c8-ad83-06c2a9158347';

export const emptySlot = (): Slot => ({ handle: 0, dtype: 'float32', shape: [] });

export function upload({ values, shape }: RawArray): Slot {
  const dtype = values instanceof Int32Array ? 'int32' : 'float32';
  return { handle: handleFromBytes(dtype, shape, values), dtype, shape };
}

/** A dtype attr that has no default is float32 unless it is given. */
function describeCall(op: string, inputs: Slot[], given: Attrs): Call {
  const definition = readOpDef(op);
  const attrs = definition.attrs.flatMap(({ name, type, optional }): EncodedAttrs => {
    const value = given[name] ?? (type === 'type' && !optional ? 'float32' : undefined);
    return value === undefined ? [] : [[name, encodeAttr(op, name, type, value)]];
  });
  return { op, attrs, inputs, outputs: definition.outputs.map(emptySlot) };
}

export const kernelOf = ({ op, attrs, outputs }: Call): Kernel => new Kernel(op, attrs, outputs.length, undefined);

export class Program {
  readonly calls: Call[] = [];
  readonly constants: Slot[] = [];
  /** Variables and data, which a function takes as arguments. */
  readonly parameters: Slot[] = [];

  call(op: string, inputs: Slot[], attrs: Attrs = {}): Slot[] {
    this.calls.push(describeCall(op, inputs, attrs));
    return this.calls.at(-1)!.outputs;
  }

  scalar(value: number): Slot {
    return this.constant({ shape: [], values: Float32Array.of(value) });
  }

  integers(values: number[]): Slot {
    return this.constant({ shape: [values.length], values: Int32Array.from(values) });
  }

  input(array: RawArray): Slot {
    this.parameters.push(upload(array));
    return this.parameters.at(-1)!;
  }

  variable(array: RawArray): Slot {
    const { shape } = array;
    const [handle] = kernelOf(describeCall('VarHandleOp', [], { shape, shared_name: ANONYMOUS })).run([]);
    const [variable, initial] = [{ handle, dtype: 'resource', shape } satisfies Slot, upload(array)];
    kernelOf(describeCall('AssignVariableOp', [], {})).run([variable, initial]);
    deleteHandle(initial.handle);
    this.parameters.push(variable);
    return variable;
  }

  private constant(array: RawArray): Slot {
    this.constants.push(upload(array));
    return this.constants.at(-1)!;
  }
}
