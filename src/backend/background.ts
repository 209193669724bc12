import type { Pointer } from './drivers/driver.js';
import { tf } from './native.js';
import { takeError } from './status.js';

/** Lends a status of its own to a call on another thread, and throws if the call failed. */
export async function inBackground<T>(call: (status: Pointer) => Promise<T>): Promise<T> {
  const outcome = tf.TF_NewStatus();
  try {
    const result = await call(outcome);
    if (tf.TF_GetCode(outcome) !== 0) throw takeError('engine', undefined, outcome);
    return result;
  } finally {
    tf.TF_DeleteStatus(outcome);
  }
}
