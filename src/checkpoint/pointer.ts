/** The file named `checkpoint`, which says which checkpoints in its directory are whole. Python reads and writes it too. */
import { crc32 } from 'node:zlib';
import { schema } from '../backend/protobuf.js';
import { FileError } from '../base/errors.js';
import { naming } from './faults.js';
import type { Place } from './storage/place.js';

export const POINTER = 'checkpoint';
const MAX_BYTES = 16 << 20;
const SEAL = /^# tapeflow crc32 (\w*)\n/;

const messages = schema(`
  message State {
    string model_checkpoint_path = 1; repeated string all_model_checkpoint_paths = 2;
    repeated double all_model_checkpoint_timestamps = 3; double last_preserved_timestamp = 4;
  }
`);

interface State {
  model_checkpoint_path?: string;
  all_model_checkpoint_paths: string[];
}

const checksumOf = (text: string): string => crc32(text).toString(16).padStart(8, '0');

/** The text as we would write it. Editors and git change line ends and blank space, and may add a byte order mark. */
function tidyText(bytes: Uint8Array): string {
  const lines = new TextDecoder().decode(bytes).split(/[\r\n]+/);
  return lines.map((line) => line.trim() && `${line.trim()}\n`).join('');
}

/** The checkpoints that a directory's pointer names, with the newest last. None if it has no pointer. */
export async function readPointer(directory: Place): Promise<string[]> {
  const file = directory.child(POINTER);
  if (!(await file.stat())) return [];
  const advice = 'mend it or move it away; the checkpoints beside it can be restored by their own names';
  const text = tidyText(await file.contents(MAX_BYTES));
  const [seal, checksum] = SEAL.exec(text) ?? [];
  if (seal && checksum !== checksumOf(text.slice(seal.length))) {
    throw new FileError(file.path, `it was cut or changed. If you edited it, delete its first line; if not, ${advice}`);
  }
  const state = await naming(file.path, `it is damaged; ${advice}`, () => messages.fromText<State>('State', text));
  const newest = state.model_checkpoint_path;
  if (!newest) throw new FileError(file.path, `it names no checkpoint; ${advice}`);
  return [...state.all_model_checkpoint_paths.filter((name) => name !== newest), newest];
}

/** Switches the pointer in one step. `temporary` is a name that it may use on the way. */
export async function writePointer(directory: Place, names: string[], temporary: Place): Promise<void> {
  const state: State = { model_checkpoint_path: names.at(-1), all_model_checkpoint_paths: names };
  const body = `${messages.toText('State', state).trimEnd()}\n`;
  const bytes = Buffer.from(`# tapeflow crc32 ${checksumOf(body)}\n${body}`);
  await directory.storage.replace(directory.child(POINTER).path, [bytes], temporary.path);
}
