/** Opens whatever a path holds, in any of the formats. */
import { extname } from 'node:path';
import { FileError } from '../base/errors.js';
import { newestIn } from './directory.js';
import { naming } from './faults.js';
import type { Archive, Format } from './formats/archive.js';
import { INDEX, withBundle } from './formats/bundle.js';
import { npy } from './formats/npy.js';
import { npz } from './formats/npz.js';
import { safetensors } from './formats/safetensors.js';
import { GRAPH_KEY, ObjectGraph } from './object-graph.js';
import { POINTER } from './pointer.js';
import { RECORD_KEY, decodeRecord, type PlainValue } from './record.js';
import type { Place } from './storage/place.js';
import { takeString } from './values.js';

const FORMATS: Readonly<Partial<Record<string, Format>>> = { '.safetensors': safetensors, '.npy': npy, '.npz': npz };

/** The format that a file's name stands for, unless that is TensorFlow's. */
export function formatOf(file: Place): Format | undefined {
  return FORMATS[extname(file.name).toLowerCase()];
}

/** How a checkpoint's tensors sat in a tree. */
export interface Structure {
  /** Only object-based checkpoints have one. */
  readonly graph?: ObjectGraph;
  /** Only our own checkpoints have these. */
  readonly plain?: readonly PlainValue[];
}

export interface Opened {
  /** The file, or the checkpoint's prefix. */
  readonly path: string;
  readonly tensors: Archive;
  /** Reads the structure, and checks the version of the format. */
  structure(): Promise<Structure>;
}

async function structureOf(path: string, archive: Archive): Promise<Structure> {
  const bytesOf = async (key: string): Promise<Buffer | undefined> => {
    const entry = archive.get(key);
    return entry?.dtype === 'string' && entry.shape.length === 0 ? takeString(await entry.read()) : undefined;
  };
  const [record, encoded] = [await bytesOf(RECORD_KEY), await bytesOf(GRAPH_KEY)];
  return { plain: record && decodeRecord(path, record), graph: encoded && new ObjectGraph(encoded) };
}

async function prefixIn(directory: Place): Promise<Place> {
  const newest = await newestIn(directory);
  if (!newest) throw new FileError(directory.path, 'there is no checkpoint in this directory');
  return newest;
}

async function prefixOf(place: Place): Promise<Place> {
  if (await place.suffixed(INDEX).isFile()) return place;
  if (place.name === POINTER && (await place.isFile())) return prefixIn(place.parent);
  if (!(await place.stat())?.isDirectory) {
    return place.parent.child(place.name.replace(/(?<=.)\.(index|data-\d{5}-of-\d{5})$/, ''));
  }
  return prefixIn(place);
}

/** Lends `use` what is at `place`: a single file, or a checkpoint's directory, prefix or index. */
export function withOpened<T>(place: Place, use: (opened: Opened) => Promise<T>): Promise<T> {
  return naming(place.path, 'it could not be read', async () => {
    const format = formatOf(place);
    if (format && !(await place.stat())?.isDirectory) {
      return place.reading(async (file) =>
        use({ path: place.path, tensors: await format.open(place, file), structure: async () => ({}) }),
      );
    }
    const prefix = await prefixOf(place);
    return withBundle(prefix, (archive) => {
      const tensors = new Map([...archive].filter(([name]) => name !== GRAPH_KEY && name !== RECORD_KEY));
      return use({ path: prefix.path, tensors, structure: () => structureOf(prefix.path, archive) });
    });
  });
}
