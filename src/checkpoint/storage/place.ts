import { basename, dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CHUNK_BYTES } from '../../backend/streaming.js';
import { ArgumentError, FileError } from '../../base/errors.js';
import { show } from '../../base/options.js';
import { engineStorage } from './engine.js';
import { localStorage } from './local.js';
import type { FileInfo, OpenFile, Storage } from './storage.js';

const SCHEME = /^[a-z][a-z\d+.-]+:\/\//i;

/** A full path, and the file system that it is on. */
export class Place {
  private constructor(
    readonly path: string,
    readonly storage: Storage,
  ) {}

  static of(subject: string, given: unknown): Place {
    const path = given instanceof URL ? given.href : given;
    if (typeof path !== 'string' || path === '' || path.includes('\0')) {
      throw new ArgumentError(subject, `expected a path, but got ${show(given)}`);
    }
    if (path.startsWith('file://')) return new Place(resolve(fileURLToPath(path)), localStorage);
    if (SCHEME.test(path)) return new Place(path.replace(/(?<![:/])\/+$/, ''), engineStorage);
    return new Place(resolve(path), localStorage);
  }

  get isLocal(): boolean {
    return this.storage === localStorage;
  }

  get name(): string {
    return basename(this.path);
  }

  get parent(): Place {
    const { path } = this;
    return new Place(this.isLocal ? dirname(path) : path.replace(/(?<![:/])\/[^/]*$|(?<=\/)[^/]*$/, ''), this.storage);
  }

  child(name: string): Place {
    return new Place(this.storage.join(this.path, name), this.storage);
  }

  /** The place whose name is this one's, and then `suffix`. */
  suffixed(suffix: string): Place {
    return new Place(this.path + suffix, this.storage);
  }

  stat(): Promise<FileInfo | undefined> {
    return this.storage.stat(this.path);
  }

  async existing(): Promise<FileInfo> {
    const found = await this.stat();
    if (!found) throw new FileError(this.path, 'there is no such file or directory');
    return found;
  }

  async isFile(): Promise<boolean> {
    return (await this.stat())?.isDirectory === false;
  }

  async list(): Promise<string[]> {
    return (await this.storage.list(this.path)).sort();
  }

  makeDirectory(): Promise<void> {
    return this.storage.makeDirectory(this.path);
  }

  /** Lends the file to `use`, open for reading. */
  async reading<T>(use: (file: OpenFile) => Promise<T>): Promise<T> {
    if ((await this.existing()).isDirectory) throw new FileError(this.path, 'it is a directory, not a file');
    const file = await this.storage.open(this.path);
    try {
      return await use(file);
    } finally {
      await file.close();
    }
  }

  /** The whole file, unless it has more than `limit` bytes. */
  async contents(limit: number): Promise<Buffer> {
    const { size } = await this.existing();
    if (size > limit) throw new FileError(this.path, `its ${size} bytes are past the limit of ${limit}`);
    return this.reading((file) => file.read(0, file.size));
  }
}

/** The bytes of a file from `start` up to `end`, a piece at a time. */
export async function* chunksIn(file: OpenFile, start = 0, end = file.size): AsyncGenerator<Buffer> {
  for (let offset = start; offset < end; offset += CHUNK_BYTES) {
    yield await file.read(offset, Math.min(CHUNK_BYTES, end - offset));
  }
}
