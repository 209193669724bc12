/** Our own entry in a checkpoint: the format's version, and the tree's plain values, as JSON. */
import { FileError } from '../base/errors.js';
import { show } from '../base/options.js';
import type { Path } from '../base/tree.js';

export const RECORD_KEY = '_TAPEFLOW';
const VERSION = 1;

export interface PlainValue {
  readonly path: Path;
  readonly value: unknown;
  /** Whether it is part of a class instance, and so is compared, not restored. */
  readonly field?: boolean;
}

/** What JSON lacks becomes a string with a tag. So does a string that looks like one. */
function tag(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return `$bigint:${value}`;
  if (Object.is(value, -0)) return '$number:-0';
  if (typeof value === 'number' && !Number.isFinite(value)) return `$number:${value}`;
  return typeof value === 'string' && value.startsWith('$') ? `$string:${value}` : value;
}

function untag(_key: string, value: unknown): unknown {
  const [, kind, text] = (typeof value === 'string' && /^\$(\w+):(.*)$/s.exec(value)) || [];
  return kind === undefined ? value : kind === 'bigint' ? BigInt(text) : kind === 'number' ? Number(text) : text;
}

export function encodeRecord(values: readonly PlainValue[]): string {
  return JSON.stringify({ version: VERSION, values }, tag);
}

export function decodeRecord(path: string, bytes: Buffer): PlainValue[] {
  const { version, values } = JSON.parse(bytes.toString(), untag) as { version: unknown; values: PlainValue[] };
  if (version === VERSION) return values;
  throw new FileError(
    path,
    `its format is version ${show(version)}, and needs a newer tapeflow; this one reads ${VERSION}`,
  );
}
