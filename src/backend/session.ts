import { EngineError } from '../base/errors.js';
import { inBackground } from './background.js';
import type { GraphOutput, Pointer } from './drivers/driver.js';
import { config } from './engine.js';
import { allocateHandle, deleteHandle } from './handles.js';
import type { KernelInput } from './kernel.js';
import { int64Array, outputArray, pointerAt } from './memory.js';
import { callAsync, libc, tf } from './native.js';
import { checked, status } from './status.js';
import { adoptTensor } from './streaming.js';

/** A C string at a fixed address, which lasts until its handle is deleted. */
function pinString(text: string): { handle: Pointer; address: Pointer } {
  const bytes = Buffer.from(`${text}\0`);
  let address = 0;
  const handle = allocateHandle('uint8', [bytes.length], (data) =>
    libc.memcpy$in((address = data), bytes, bytes.length),
  );
  return { handle, address };
}

/** A SavedModel's graph, with its variables restored. */
export class Session {
  private constructor(
    private readonly session: Pointer,
    private readonly graph: Pointer,
  ) {}

  static async load(directory: string, tags: readonly string[]): Promise<Session> {
    const [options, graph, pinned] = [tf.TF_NewSessionOptions(), tf.TF_NewGraph(), tags.map(pinString)];
    try {
      const settings = config();
      checked('engine', tf.TF_SetConfig(options, settings, settings.length, status()));
      const names = int64Array(pinned.map(({ address }) => address));
      const session = await inBackground((outcome) =>
        callAsync('TF_LoadSessionFromSavedModel', options, 0, directory, names, tags.length, graph, 0, outcome),
      );
      return new Session(session, graph);
    } catch (error) {
      tf.TF_DeleteGraph(graph);
      throw error;
    } finally {
      for (const { handle } of pinned) deleteHandle(handle);
      tf.TF_DeleteSessionOptions(options);
    }
  }

  /** Computes the tensors named in `fetches`, such as `add:0`, and returns new handles to them. */
  run(label: string, feeds: readonly string[], inputs: readonly KernelInput[], fetches: readonly string[]): Pointer[] {
    const [fed, fetched] = [feeds, fetches].map((names) => outputArray(names.map((name) => this.find(label, name))));
    const tensors: Pointer[] = [];
    const results = new Uint32Array(2 * fetches.length);
    try {
      for (const { handle } of inputs) tensors.push(checked(label, tf.TFE_TensorHandleResolve(handle, status())));
      // prettier-ignore
      tf.TF_SessionRun(
        this.session, 0, fed, int64Array(tensors), feeds.length, fetched, results, fetches.length, null, 0, 0, status(),
      );
      checked(label, undefined, inputs);
    } finally {
      for (const tensor of tensors) tf.TF_DeleteTensor(tensor);
    }
    return fetches.map((_, index) => adoptTensor(pointerAt(results, index)));
  }

  release(): void {
    tf.TF_DeleteSession(this.session, status());
    tf.TF_DeleteGraph(this.graph);
  }

  private find(label: string, name: string): GraphOutput {
    const [node, index = 0] = name.split(':');
    const operation = tf.TF_GraphOperationByName(this.graph, node);
    if (operation && Number(index) < tf.TF_OperationNumOutputs(operation)) return { operation, index: Number(index) };
    throw new EngineError('NOT_FOUND', label, `the model's graph has no tensor named ${name}`);
  }
}
