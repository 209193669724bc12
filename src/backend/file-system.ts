/** The engine's file systems, chosen by a path's scheme. The C API has no call to read, copy or rename a file. */
import { inBackground } from './background.js';
import { pointerAt, readBytes } from './memory.js';
import { callAsync, libc, tf } from './native.js';
import { checked, status } from './status.js';

export function registerFileSystemPlugin(library: string): void {
  checked('engine', tf.TF_RegisterFilesystemPlugin(library, status()));
}

export async function statPath(path: string): Promise<{ size: number; modified: Date; isDirectory: boolean }> {
  const fields = new BigInt64Array(3);
  await inBackground((outcome) => callAsync('TF_FileStat', path, fields, outcome));
  const [size, nanoseconds, flag] = fields;
  return { size: Number(size), modified: new Date(Number(nanoseconds / 1_000_000n)), isDirectory: (flag & 1n) !== 0n };
}

export function listChildren(directory: string): Promise<string[]> {
  return inBackground(async (outcome) => {
    // A failure gives an empty stream, which must be freed too.
    const stream = await callAsync('TF_GetChildren', directory, outcome);
    const names: string[] = [];
    for (const item = new Uint32Array(2); tf.TF_StringStreamNext(stream, item);) {
      const name = pointerAt(item, 0);
      names.push(Buffer.from(readBytes(name, libc.strlen(name))).toString());
    }
    tf.TF_StringStreamDone(stream);
    return names;
  });
}

export function changePath(call: 'TF_CreateDir' | 'TF_DeleteDir' | 'TF_DeleteFile', path: string): Promise<void> {
  return inBackground((outcome) => callAsync(call, path, outcome));
}

export async function writeChunks(
  path: string,
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
): Promise<void> {
  const opened = new Uint32Array(2);
  await inBackground((outcome) => callAsync('TF_NewWritableFile', path, opened, outcome));
  const file = pointerAt(opened, 0);
  try {
    for await (const chunk of chunks) {
      await inBackground((outcome) => callAsync('TF_AppendWritableFile', file, chunk, chunk.length, outcome));
    }
  } finally {
    await inBackground((outcome) => callAsync('TF_CloseWritableFile', file, outcome));
  }
}
