/** Moves bytes, pointers and sizes across the C boundary. */
import type { GraphOutput, Pointer } from './drivers/driver.js';
import { libc, tf } from './native.js';

const WORD = 2 ** 32;

export function readBytes(from: Pointer, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  if (length > 0) libc.memcpy$out(bytes, from, length);
  return bytes;
}

/** The pointer at `index` of an array that C filled. */
export function pointerAt(words: Uint32Array, index: number): Pointer {
  return words[2 * index] + words[2 * index + 1] * WORD;
}

/** A C array of 64-bit integers or pointers. */
export function int64Array(values: readonly number[]): BigInt64Array {
  const array = new BigInt64Array(values.length);
  for (let index = 0; index < values.length; index++) array[index] = BigInt(values[index]);
  return array;
}

/** A C array of TF_Output, whose int is padded to 64 bits. */
export function outputArray(outputs: readonly GraphOutput[]): BigInt64Array {
  return int64Array(outputs.flatMap(({ operation, index }) => [operation, index]));
}

/** Copies the contents of a TF_Buffer, and deletes it. */
export function takeBuffer(buffer: Pointer): Uint8Array {
  const fields = new Uint32Array(readBytes(buffer, 16).buffer);
  const bytes = readBytes(pointerAt(fields, 0), pointerAt(fields, 1));
  tf.TF_DeleteBuffer(buffer);
  return bytes;
}

/** The bytes that `fill` has the engine write to a new TF_Buffer. */
export function fillBuffer(fill: (buffer: Pointer) => void): Uint8Array {
  const buffer = tf.TF_NewBuffer();
  fill(buffer);
  return takeBuffer(buffer);
}
