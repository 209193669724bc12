/** NumPy's .npz: a zip archive of .npy files. */
import { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import type { Entry as Member, ZipFile } from 'yauzl';
import { ArgumentError, FileError } from '../../base/errors.js';
import { show } from '../../base/options.js';
import type { ConcreteValue } from '../../core/value.js';
import { naming } from '../faults.js';
import { chunksIn } from '../storage/place.js';
import type { OpenFile } from '../storage/storage.js';
import type { Entry, Format, Take } from './archive.js';
import { readNpyHeader } from './npy-header.js';
import { encodeNpy, readNpyData } from './npy.js';

/** The most that deflate can expand its input. */
const MAX_EXPANSION = 1032;
const PIECE_BYTES = 1 << 16;

async function openZip(file: OpenFile): Promise<ZipFile> {
  const { default: yauzl } = await import('yauzl');
  class Reader extends yauzl.RandomAccessReader {
    override _readStreamForRange(start: number, end: number): Readable {
      // The first piece is small, since listing an array needs no more.
      async function* pieces(): AsyncGenerator<Buffer> {
        yield* chunksIn(file, start, Math.min(end, start + PIECE_BYTES));
        yield* chunksIn(file, start + PIECE_BYTES, end);
      }
      return Readable.from(pieces(), { objectMode: false });
    }
  }
  return yauzl.fromRandomAccessReaderPromise(new Reader(), file.size, { autoClose: false, decodeStrings: false });
}

/** Lends `use` a member's bytes, and checks their checksum when it takes the last. */
async function withMember<T>(label: string, zip: ZipFile, member: Member, use: (take: Take) => Promise<T>): Promise<T> {
  const stream = await zip.openReadStreamPromise(member);
  const source = stream[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  let [spare, checksum, taken]: [Buffer, number, number] = [Buffer.alloc(0), 0, 0];
  const take: Take = async (length) => {
    const pieces = [spare];
    for (let gathered = spare.length; gathered < length;) {
      const { value } = await source.next();
      if (!value) throw new FileError(label, 'it is cut short');
      pieces.push(value);
      gathered += value.length;
    }
    const joined = Buffer.concat(pieces);
    const bytes = joined.subarray(0, length);
    spare = joined.subarray(length);
    checksum = crc32(bytes, checksum);
    taken += length;
    if (taken === member.uncompressedSize && checksum !== member.crc32) {
      throw new FileError(label, 'it is damaged: its checksum is wrong');
    }
    return bytes;
  };
  try {
    return await use(take);
  } finally {
    stream.on('error', () => undefined).destroy();
  }
}

async function toEntry(label: string, zip: ZipFile, member: Member): Promise<Entry> {
  const size = member.uncompressedSize;
  if (size > member.compressedSize * MAX_EXPANSION) {
    throw new FileError(label, `it claims ${size} bytes, which ${member.compressedSize} compressed ones cannot hold`);
  }
  // The name is written twice, and no checksum covers it.
  if (!(await zip.readLocalFileHeaderPromise(member)).fileName.equals(member.fileNameRaw)) {
    throw new FileError(label, 'it is damaged: its two names differ');
  }
  const { dtype, shape } = await withMember(label, zip, member, (take) => readNpyHeader(label, take, size));
  const read = (): Promise<ConcreteValue> =>
    withMember(label, zip, member, async (take) => readNpyData(await readNpyHeader(label, take, size), take));
  return { dtype, shape, read };
}

export const npz: Format = {
  open: ({ path }, file) =>
    naming(path, 'it is damaged, or is not an .npz file', async () => {
      const zip = await openZip(file);
      const entries = new Map<string, Entry>();
      let unclaimed = file.size;
      for await (const member of zip.eachEntry()) {
        const fileName = member.fileNameRaw.toString();
        // An archive that was packed again by hand has folders, and on macOS a shadow of each file.
        if (fileName.endsWith('/') || fileName.startsWith('__MACOSX/')) continue;
        const [name, label] = [fileName.replace(/\.npy$/i, ''), `${path}, array ${show(fileName)}`];
        if (entries.has(name)) throw new FileError(label, 'it is in the file twice');
        if ((unclaimed -= member.compressedSize) < 0) throw new FileError(label, 'it claims more than the file holds');
        entries.set(name, await toEntry(label, zip, member));
      }
      return entries;
    }),

  async encode({ path }, tensors, compress) {
    const arrays = [...tensors].map(([name, value]) => {
      if (/\\|\0|^\/|^[a-z]:|(^|\/)\.\.\//i.test(name)) {
        throw new ArgumentError(path, `a zip archive cannot hold a file named ${show(name)}`);
      }
      return { name, ...encodeNpy(`${path}, array ${show(name)}`, value) };
    });
    const { default: yazl } = await import('yazl');
    return (async function* () {
      const zip = new yazl.ZipFile();
      const output = zip.outputStream as Readable;
      const fail = (error: Error): unknown => output.destroy(error);
      let input: Readable | undefined;
      zip.on('error', fail);
      for (const { name, size, chunks } of arrays) {
        // A fixed date, as NumPy has, so that the same tensors make the same file.
        const options = { size, compress, mtime: new Date(1980, 0, 1), forceDosTimestamp: true };
        zip.addReadStreamLazy(`${name}.npy`, options, (give) =>
          give(null, (input = Readable.from(chunks, { objectMode: false }).on('error', fail))),
        );
      }
      zip.end();
      try {
        yield* output;
      } finally {
        // After a failed write the archive must not go on to read tensors, which are about to be freed.
        input?.destroy();
        for (const { chunks } of arrays) chunks.return(undefined);
      }
    })();
  },
};
