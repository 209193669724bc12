/** NumPy's .npy: one array. */
import { isUtf8 } from 'node:buffer';
import { parse } from 'node:path';
import { CHUNK_BYTES, chunksOf } from '../../backend/streaming.js';
import { LAYOUTS } from '../../base/dtypes.js';
import { ArgumentError, DTypeError } from '../../base/errors.js';
import { range, sizeOf, type Shape } from '../../base/shapes.js';
import { vectorValue } from '../../core/constants.js';
import { execute } from '../../core/eager.js';
import { valueFromStrings } from '../../core/host.js';
import { opNamed } from '../../core/op.js';
import type { ConcreteValue } from '../../core/value.js';
import { stringsOf } from '../values.js';
import { readElements, swapBytes, takingFrom, type Format, type Take } from './archive.js';
import { NUMPY_CODES, npyHeader, readNpyHeader, type ElementType, type NpyHeader } from './npy-header.js';

/** NumPy pads each string with zeros to one width. */
function unpadded(bytes: Buffer, unicode: boolean): Buffer {
  if (!unicode) return bytes.subarray(0, bytes.findLastIndex((byte) => byte !== 0) + 1);
  const points = range(0, bytes.length / 4).map((index) => bytes.readUInt32LE(4 * index));
  points.length = points.findLastIndex((point) => point !== 0) + 1;
  return Buffer.from(points.map((point) => String.fromCodePoint(point)).join(''));
}

async function readText({ width, unicode, bigEndian }: ElementType, shape: Shape, take: Take): Promise<ConcreteValue> {
  const strings: Buffer[] = [];
  while (strings.length < sizeOf(shape)) {
    const count = Math.min(Math.ceil(CHUNK_BYTES / width), sizeOf(shape) - strings.length);
    const bytes = swapBytes(await take(count * width), unicode && bigEndian ? 4 : 1);
    for (let at = 0; at < bytes.length; at += width) strings.push(unpadded(bytes.subarray(at, at + width), unicode));
  }
  return valueFromStrings(shape, strings);
}

/** Reads the elements that follow a header. */
export async function readNpyData(header: NpyHeader, take: Take): Promise<ConcreteValue> {
  const { dtype, bigEndian } = header;
  const reversed = header.fortranOrder && header.shape.length > 1;
  const shape = reversed ? header.shape.toReversed() : header.shape;
  const stored = await (dtype === 'string'
    ? readText(header, shape, take)
    : readElements(dtype, shape, take, bigEndian));
  if (!reversed) return stored;
  try {
    return execute(
      opNamed('Transpose'),
      [stored, vectorValue(range(0, shape.length).reverse())],
      {},
    )[0] as ConcreteValue;
  } finally {
    stored.release();
  }
}

/** The bytes of an .npy file, made as they are asked for. */
export interface EncodedArray {
  readonly size: number;
  readonly chunks: Generator<Uint8Array>;
}

function withHeader(descr: string, width: number, shape: Shape, data: Iterable<Uint8Array>): EncodedArray {
  const header = npyHeader(descr, shape);
  function* chunks(): Generator<Uint8Array> {
    yield header;
    yield* data;
  }
  return { size: header.length + sizeOf(shape) * width, chunks: chunks() };
}

function* padded(elements: readonly Uint8Array[], width: number): Generator<Buffer> {
  const step = Math.ceil(CHUNK_BYTES / width);
  for (let start = 0; start < elements.length; start += step) {
    const some = elements.slice(start, start + step);
    const bytes = Buffer.alloc(some.length * width);
    some.forEach((element, index) => bytes.set(element, index * width));
    yield bytes;
  }
}

/** As text if all of it is text, and otherwise as bytes. */
function encodeText(subject: string, value: ConcreteValue): EncodedArray {
  const strings = stringsOf(value);
  if (strings.some((bytes) => bytes.at(-1) === 0)) {
    throw new ArgumentError(subject, 'a string ends in a zero byte, which NumPy would drop');
  }
  const unicode = strings.every((bytes) => isUtf8(bytes));
  const utf32 = (bytes: Buffer): Uint8Array =>
    new Uint8Array(Uint32Array.from(bytes.toString(), (letter) => letter.codePointAt(0) as number).buffer);
  const elements: Uint8Array[] = unicode ? strings.map(utf32) : strings;
  const width = elements.reduce((widest, { length }) => Math.max(widest, length), unicode ? 4 : 1);
  return withHeader(unicode ? `<U${width / 4}` : `|S${width}`, width, value.shape, padded(elements, width));
}

export function encodeNpy(subject: string, value: ConcreteValue): EncodedArray {
  const { dtype, shape } = value;
  if (dtype === 'string') return encodeText(subject, value);
  const [code, width] = [NUMPY_CODES[dtype], LAYOUTS[dtype].bytes];
  if (!code) throw new DTypeError(subject, `NumPy has no ${dtype}; cast it to float32, or use .safetensors`, [value]);
  return withHeader((width === 1 ? '|' : '<') + code, width, shape, chunksOf(value));
}

export const npy: Format = {
  async open({ path, name }, file) {
    const header = await readNpyHeader(path, takingFrom(file, 0), file.size);
    const { dtype, shape, width } = header;
    const read = (): Promise<ConcreteValue> => readNpyData(header, takingFrom(file, file.size - sizeOf(shape) * width));
    return new Map([[parse(name).name, { dtype, shape, read }]]);
  },

  async encode({ path }, tensors) {
    const [value] = tensors.values();
    if (tensors.size === 1) return encodeNpy(path, value).chunks;
    throw new ArgumentError(path, `an .npy file holds one tensor, not ${tensors.size}; use .npz or .safetensors`);
  },
};
