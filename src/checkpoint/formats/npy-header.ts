/** The start of an .npy file: a magic string, a version, a length, and a Python dict that describes the array. */
import { LAYOUTS, type DType } from '../../base/dtypes.js';
import { FileError } from '../../base/errors.js';
import { show } from '../../base/options.js';
import { sizeOf, type Shape } from '../../base/shapes.js';
import { checkStoredShape, type Take } from './archive.js';

const MAGIC = Buffer.from('\x93NUMPY', 'latin1');
const MAX_HEADER_BYTES = 65_535;

// prettier-ignore
export const NUMPY_CODES: Readonly<Partial<Record<string, string>>> = {
  float16: 'f2', float32: 'f4', float64: 'f8', complex64: 'c8', complex128: 'c16', bool: 'b1',
  int8: 'i1', int16: 'i2', int32: 'i4', int64: 'i8', uint8: 'u1', uint16: 'u2', uint32: 'u4', uint64: 'u8',
};
const DTYPES = new Map(Object.entries(NUMPY_CODES).map(([dtype, code]) => [code, dtype as DType]));

const REFUSALS: Readonly<Partial<Record<string, string>>> = {
  O: 'it holds pickled Python objects, and unpickling can run any code; save an array of numbers or strings',
  M: "it holds dates, which no tensor can; save them with .astype('int64')",
  m: "it holds time spans, which no tensor can; save them with .astype('int64')",
  V: 'it holds raw records, as NumPy saves bfloat16; convert them to float32, or use safetensors',
};

export interface ElementType {
  readonly dtype: DType;
  /** Bytes an element. */
  readonly width: number;
  readonly bigEndian: boolean;
  /** Whether strings are in UTF-32, and not bytes. */
  readonly unicode: boolean;
}

export interface NpyHeader extends ElementType {
  readonly shape: Shape;
  readonly fortranOrder: boolean;
}

function elementType(path: string, descr: unknown): ElementType {
  if (Array.isArray(descr)) throw new FileError(path, 'it is a structured array; save each field as its own array');
  const [, order, kind = '', count = ''] = (typeof descr === 'string' && /^([<>|=]?)(\w)(\d*)/.exec(descr)) || [];
  const [bigEndian, unicode] = [order === '>', kind === 'U'];
  const dtype = DTYPES.get(kind + count) ?? ((unicode || kind === 'S') && Number(count) > 0 ? 'string' : undefined);
  if (!dtype || descr !== order + kind + count) {
    throw new FileError(path, REFUSALS[kind] ?? `it has the dtype ${show(descr)}, which no tensor can have`);
  }
  const width = dtype === 'string' ? Number(count) * (unicode ? 4 : 1) : LAYOUTS[dtype].bytes;
  return { dtype, width, bigEndian, unicode };
}

/** The dict is JSON but for its spelling. Python 2 wrote `3L` for 3. */
function parseDict(path: string, text: string): Record<string, unknown> {
  const spellings: Record<string, string> = { "'": '"', '(': '[', ')': ']', True: 'true', False: 'false' };
  const json = text.replace(/['()]|True|False|(?<=\d)L|,(?=\s*[)}\]])/g, (token) => spellings[token] ?? '');
  try {
    return { ...JSON.parse(json) };
  } catch (cause) {
    throw new FileError(path, `its header is damaged: ${show(text.trimEnd())}`, { cause });
  }
}

/** Reads the header of an array that takes `size` bytes in all, and checks it against that size. */
export async function readNpyHeader(path: string, take: Take, size: number): Promise<NpyHeader> {
  if (size < 12) throw new FileError(path, 'it is too short to be an .npy file');
  const start = await take(MAGIC.length + 2);
  if (!start.subarray(0, MAGIC.length).equals(MAGIC)) {
    const pickle = start[0] === 0x80 ? '; it looks like a Python pickle, and unpickling can run any code' : '';
    throw new FileError(path, `it is not an .npy file${pickle}`);
  }
  const [major, minor] = start.subarray(MAGIC.length);
  if (major < 1 || major > 3 || minor !== 0) throw new FileError(path, `version ${major}.${minor} of .npy is unknown`);
  const lengthBytes = major === 1 ? 2 : 4;
  const length = (await take(lengthBytes)).readUIntLE(0, lengthBytes);
  const dataBytes = size - start.length - lengthBytes - length;
  if (dataBytes < 0)
    throw new FileError(path, `its header claims ${length} bytes, but it has ${size}; it is cut short`);
  if (length > MAX_HEADER_BYTES) {
    throw new FileError(path, `its header of ${length} bytes is past the limit of ${MAX_HEADER_BYTES}`);
  }
  const { descr, shape, fortran_order: fortranOrder } = parseDict(path, (await take(length)).toString('latin1'));
  const type = elementType(path, descr);
  checkStoredShape(path, 'the array', shape);
  if (typeof fortranOrder !== 'boolean') throw new FileError(path, 'its header does not give fortran_order');
  const claimed = sizeOf(shape) * type.width;
  if (claimed !== dataBytes) {
    const verdict = claimed > dataBytes ? 'it is cut short' : 'it is damaged, or holds more than one array';
    throw new FileError(path, `its header claims ${claimed} bytes of data, but it has ${dataBytes}; ${verdict}`);
  }
  return { ...type, shape, fortranOrder };
}

/** A header of version 1.0, padded as NumPy pads it. */
export function npyHeader(descr: string, shape: Shape): Buffer {
  const tuple = shape.length === 1 ? `${shape[0]},` : shape.join(', ');
  const dict = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${tuple}), }`;
  const start = Buffer.from([...MAGIC, 1, 0, 0, 0]);
  const length = Math.ceil((start.length + dict.length + 1) / 64) * 64 - start.length;
  start.writeUInt16LE(length, start.length - 2);
  return Buffer.concat([start, Buffer.from(`${dict.padEnd(length - 1)}\n`)]);
}
