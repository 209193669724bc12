/** Moves a tensor's bytes a piece at a time, so that a large one never has a second copy. */
import { LAYOUTS, type DType } from '../base/dtypes.js';
import { sizeOf, type Shape } from '../base/shapes.js';
import type { Pointer } from './drivers/driver.js';
import { allocateHandle, deleteHandle } from './handles.js';
import { readBytes } from './memory.js';
import { libc, tf } from './native.js';
import { checked, status } from './status.js';

/** A multiple of every element size. */
export const CHUNK_BYTES = 4 << 20;

/** A new handle, filled from `next`, which must give as many bytes as it is asked for. Not for strings. */
export async function handleFromChunks(
  dtype: DType,
  shape: Shape,
  next: (length: number) => Promise<ArrayBufferView>,
): Promise<Pointer> {
  let data = 0;
  const handle = allocateHandle(dtype, shape, (address) => void (data = address));
  const total = sizeOf(shape) * LAYOUTS[dtype].bytes;
  try {
    for (let offset = 0; offset < total; offset += CHUNK_BYTES) {
      const length = Math.min(CHUNK_BYTES, total - offset);
      const chunk = await next(length);
      if (chunk.byteLength !== length) throw new RangeError(`expected ${length} bytes, but got ${chunk.byteLength}`);
      libc.memcpy$in(data + offset, chunk, length);
    }
    return handle;
  } catch (error) {
    deleteHandle(handle);
    throw error;
  }
}

/** Copies of a tensor's bytes, in order. Not for strings. */
export function* chunksOf({ handle, dtype, shape }: Resident): Generator<Uint8Array> {
  const total = sizeOf(shape) * LAYOUTS[dtype].bytes;
  const tensor = checked('reading a tensor', tf.TFE_TensorHandleResolve(handle, status()));
  try {
    for (let offset = 0; offset < total; offset += CHUNK_BYTES) {
      yield readBytes(tf.TF_TensorData(tensor) + offset, Math.min(CHUNK_BYTES, total - offset));
    }
  } finally {
    tf.TF_DeleteTensor(tensor);
  }
}

interface Resident {
  readonly handle: Pointer;
  readonly dtype: keyof typeof LAYOUTS;
  readonly shape: Shape;
}

/** Wraps a TF_Tensor that the engine gave us in a handle, and deletes it. */
export function adoptTensor(tensor: Pointer): Pointer {
  try {
    return checked('tensor', tf.TFE_NewTensorHandle(tensor, status()));
  } finally {
    tf.TF_DeleteTensor(tensor);
  }
}
