import { dtypeOfCode, type EngineDType } from '../base/dtypes.js';
import { EngineError } from '../base/errors.js';
import { range, type Shape } from '../base/shapes.js';
import { inBackground } from './background.js';
import type { Pointer } from './drivers/driver.js';
import { callAsync, tf } from './native.js';
import { checked, status } from './status.js';
import { adoptTensor } from './streaming.js';

/** TensorFlow's CheckpointReader, for V1 and V2 checkpoints. It serves one call at a time. */
export class CheckpointReader {
  private constructor(private readonly reader: Pointer) {}

  /** The engine takes `prefix` as a glob pattern. */
  static async open(prefix: string): Promise<CheckpointReader> {
    return new CheckpointReader(await inBackground((outcome) => callAsync('TF_NewCheckpointReader', prefix, outcome)));
  }

  names(): string[] {
    const count = tf.TF_CheckpointReaderSize(this.reader);
    return range(0, count).map((index) => tf.TF_CheckpointReaderGetVariable(this.reader, index));
  }

  /** Dtypes that we have no name for are as opaque as variants. */
  describe(name: string): { dtype: EngineDType; shape: Shape } {
    // The calls below abort on an unknown name. The empty one is that of the file's header.
    if (name === '' || !tf.TF_CheckpointReaderHasTensor(this.reader, name)) {
      throw new EngineError('NOT_FOUND', 'engine', `there is no tensor named ${JSON.stringify(name)}`);
    }
    const sizes = new BigInt64Array(tf.TF_CheckpointReaderGetVariableNumDims(this.reader, name));
    checked('engine', tf.TF_CheckpointReaderGetVariableShape(this.reader, name, sizes, sizes.length, status()));
    const dtype = dtypeOfCode(tf.TF_CheckpointReaderGetVariableDataType(this.reader, name)) ?? 'variant';
    return { dtype, shape: Array.from(sizes, Number) };
  }

  /** A new handle to the tensor. */
  async read(name: string): Promise<Pointer> {
    const get = (outcome: Pointer): Promise<Pointer> =>
      callAsync('TF_CheckpointReaderGetTensor', this.reader, name, outcome);
    return adoptTensor(await inBackground(get));
  }

  close(): void {
    tf.TF_DeleteCheckpointReader(this.reader);
  }
}
