import { readFile, stat } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { ArgumentError, FileError } from '../base/errors.js';
import { show } from '../base/options.js';

/** The bytes of a file, or bytes given as such, with a name for messages. */
export async function readSource(
  subject: string,
  source: string | URL | Uint8Array,
  limit: number,
): Promise<{ name: string; bytes: Buffer }> {
  const checkSize = (name: string, size: number): void => {
    if (size > limit) throw new FileError(name, `its ${size} bytes are past the limit of ${limit / 2 ** 20} MiB`);
  };
  if (source instanceof Uint8Array) {
    checkSize(subject, source.length);
    return { name: subject, bytes: Buffer.from(source.buffer, source.byteOffset, source.length) };
  }
  if (typeof source !== 'string' && !(source instanceof URL && source.protocol === 'file:')) {
    throw new ArgumentError(subject, `expected a path, a file URL or bytes, but got ${show(source)}`);
  }
  const name = typeof source === 'string' ? source : fileURLToPath(source);
  const unreadable = (cause: NodeJS.ErrnoException): never => {
    throw new FileError(name, cause.code === 'ENOENT' ? 'there is no such file' : cause.message, { cause });
  };
  checkSize(name, (await stat(name).catch(unreadable)).size);
  return { name, bytes: await readFile(name).catch(unreadable) };
}
