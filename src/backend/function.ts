import type { Pointer } from './drivers/driver.js';
import { context } from './engine.js';
import { fillBuffer } from './memory.js';
import { tf } from './native.js';
import { checked, status } from './status.js';

let count = 0;

/** A TF_Function. Once registered, it runs as an op of its name. */
export class EngineFunction {
  readonly name = `tapeflow_${count++}`;
  readonly pointer: Pointer;
  private registered = false;

  constructor(create: (name: string) => Pointer) {
    this.pointer = checked('jit', create(this.name));
  }

  register(): void {
    checked('jit', tf.TFE_ContextAddFunction(context(), this.pointer, status()));
    this.registered = true;
  }

  /** Its FunctionDef message. */
  serialize(): Uint8Array {
    const bytes = fillBuffer((buffer) => tf.TF_FunctionToFunctionDef(this.pointer, buffer, status()));
    return checked('jit', bytes);
  }

  /** Removes it from the engine, with its compiled kernels. */
  delete(): void {
    tf.TF_DeleteFunction(this.pointer);
    if (this.registered) checked('jit', tf.TFE_ContextRemoveFunction(context(), this.name, status()));
  }
}
