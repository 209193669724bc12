/** Attr values: their JavaScript forms, checked and converted to and from the engine's AttrValue message. */
import { LAYOUTS, dtypeOfCode, type EngineDType } from '../base/dtypes.js';
import { ArgumentError } from '../base/errors.js';
import { show } from '../base/options.js';
import { MAX_RANK, type Shape } from '../base/shapes.js';
import { messages } from './messages.js';

/** An op's attrs by name. Dtypes are our names, shapes are arrays (null for any rank), and functions are their names. */
export type Attrs = Readonly<Record<string, unknown>>;

/** Attrs as the engine takes them. */
export type EncodedAttrs = readonly (readonly [name: string, value: Uint8Array])[];

interface ShapeMessage {
  dim: { size?: number }[];
  unknown_rank?: boolean;
}

export type AttrMessage = Record<string, unknown> & { list?: Record<string, unknown[]> };

interface AttrKind {
  /** The field of AttrValue that holds it. */
  readonly field: string;
  readonly wanted: string;
  accepts(value: unknown): boolean;
  encode?(value: never): unknown;
  decode?(value: never): unknown;
}

export function shapeMessage(shape: Shape | null): ShapeMessage {
  return shape ? { dim: shape.map((size) => ({ size })) } : { dim: [], unknown_rank: true };
}

function isPartialShape(value: unknown): boolean {
  if (value === null) return true;
  return Array.isArray(value) && value.length <= MAX_RANK && value.every((n) => Number.isSafeInteger(n) && n >= -1);
}

const KINDS: Readonly<Record<string, AttrKind>> = {
  int: { field: 'i', wanted: 'a whole number', accepts: Number.isSafeInteger },
  float: { field: 'f', wanted: 'a number', accepts: (value) => typeof value === 'number' },
  bool: { field: 'b', wanted: 'true or false', accepts: (value) => typeof value === 'boolean' },
  string: {
    field: 's',
    wanted: 'a string',
    accepts: (value) => typeof value === 'string' || value instanceof Uint8Array,
    encode: (value: string) => Buffer.from(value),
    decode: (bytes: Uint8Array) => Buffer.from(bytes).toString(),
  },
  type: {
    field: 'type',
    wanted: 'the name of a dtype',
    accepts: (value) => typeof value === 'string' && Object.hasOwn(LAYOUTS, value),
    encode: (dtype: EngineDType) => LAYOUTS[dtype].code,
    decode: dtypeOfCode,
  },
  shape: {
    field: 'shape',
    wanted: 'a shape',
    accepts: isPartialShape,
    encode: shapeMessage,
    decode: (shape: ShapeMessage) => (shape.unknown_rank ? null : shape.dim.map(({ size }) => size ?? 0)),
  },
  func: {
    field: 'func',
    wanted: 'the name of an engine function',
    accepts: (value) => typeof value === 'string',
    encode: (name: string) => ({ name }),
    decode: ({ name }: { name?: string }) => name ?? '',
  },
};

/** The kind of the elements of `list(kind)`, or undefined for a type that is no list. */
export function elementType(type: string): string | undefined {
  return type.startsWith('list(') ? type.slice(5, -1) : undefined;
}

/** Checks and encodes a value for an attr of the OpDef type `type`, such as `int` or `list(type)`. */
export function encodeAttr(opName: string, name: string, type: string, value: unknown): Uint8Array {
  const isList = elementType(type) !== undefined;
  const kind = KINDS[elementType(type) ?? type] as AttrKind | undefined;
  if (!kind) throw new ArgumentError(opName, `the attr ${name} is a ${type}, which cannot be set from JavaScript`);
  const elements = (isList ? value : [value]) as never[];
  if (!Array.isArray(elements) || !elements.every((element) => kind.accepts(element))) {
    const wanted = isList ? `an array in which each is ${kind.wanted}` : kind.wanted;
    throw new ArgumentError(opName, `${name} must be ${wanted}, not ${show(value)}`);
  }
  const encoded = kind.encode ? elements.map(kind.encode) : elements;
  return messages.encode('AttrValue', isList ? { list: { [kind.field]: encoded } } : { [kind.field]: encoded[0] });
}

/** The JavaScript form of a decoded AttrValue. Dtypes that we have no name for are left out of a list. */
export function decodeAttr(type: string, message: AttrMessage): unknown {
  const kind = KINDS[elementType(type) ?? type] as AttrKind | undefined;
  if (!kind) return undefined;
  const decode = (value: unknown): unknown => (kind.decode ? kind.decode(value as never) : value);
  if (!elementType(type)) return decode(message[kind.field]);
  return (message.list?.[kind.field] ?? []).map(decode).filter((value) => value !== undefined);
}
