/**
 * Frees what unreachable objects hold in the engine.
 *
 * A FinalizationRegistry never fires in a loop that does not yield, so we keep WeakRefs and sweep them ourselves,
 * whenever enough has piled up. A WeakRef pins its target until the current job ends; running an empty script in a
 * context with its own microtask queue ends that pinning, and runs none of the program's microtasks.
 */
import { setFlagsFromString } from 'node:v8';
import { Script, createContext, runInNewContext } from 'node:vm';
import { beforeStopping } from '../backend/engine.js';
import { live } from './value.js';

/** Something in the engine. It must not refer to its owner, or the owner stays reachable. */
export interface Resource {
  release(): void;
}

/** Ties a resource to an owner. An owner that frees the resource itself clears the field. */
export interface Tie {
  readonly owner: WeakRef<object>;
  resource: Resource | undefined;
}

const MEBIBYTE = 1 << 20;
const LEAST_BYTES = 96 * MEBIBYTE;
const MOST_BYTES = 384 * MEBIBYTE;
const BYTES_PER_SWEEP_MILLISECOND = 4 * MEBIBYTE;
const LEAST_TIES = 20_000;

export const collector = { automatic: true, sweeps: 0 };

let ties: Tie[] = [];
let tieLimit = LEAST_TIES;
let settledBytes = 0;
let hiddenBytes = 0;
let allowance = LEAST_BYTES;
let v8: { unpin(): void; collect(): void } | undefined;

beforeStopping(() => ties.forEach(({ resource }) => resource?.release()));

function reachV8(): NonNullable<typeof v8> {
  setFlagsFromString('--expose-gc');
  const context = createContext({}, { microtaskMode: 'afterEvaluate' });
  const empty = new Script('');
  return { unpin: () => empty.runInContext(context), collect: runInNewContext('gc') as () => void };
}

function dropSettledTies(): void {
  ties = ties.filter((tie) => tie.resource !== undefined);
  (v8 ??= reachV8()).unpin();
}

/** Frees now every tensor, variable, tape and compiled function that the program can no longer reach. */
export function collect(): void {
  const start = performance.now();
  dropSettledTies();
  v8?.collect();
  for (const tie of ties) {
    const { resource } = tie;
    if (resource === undefined || tie.owner.deref() !== undefined) continue;
    tie.resource = undefined;
    resource.release();
  }
  dropSettledTies();
  collector.sweeps++;
  // Sweeps cost more in a large heap, so they come less often there.
  const affordable = (performance.now() - start) * BYTES_PER_SWEEP_MILLISECOND;
  allowance = Math.max(LEAST_BYTES, Math.min(affordable, MOST_BYTES));
  tieLimit = ties.length + Math.max(LEAST_TIES, ties.length);
  settledBytes = live.bytes;
  hiddenBytes = 0;
}

function relieve(): void {
  if (live.bytes < settledBytes) settledBytes = live.bytes;
  const grown = live.bytes + hiddenBytes - settledBytes;
  if (collector.automatic && grown > Math.max(allowance, settledBytes / 4)) return collect();
  if (ties.length < tieLimit) return;
  const before = ties.length;
  dropSettledTies();
  // Where the program disposes of most things itself, that was enough.
  if (collector.automatic && ties.length > before / 2) collect();
  else tieLimit = ties.length + Math.max(LEAST_TIES, ties.length);
}

/** Has `resource` released once `owner` is unreachable. It may sweep, so values borrowed from others are not safe. */
export function tie(owner: object, resource: Resource): Tie {
  const made = { owner: new WeakRef(owner), resource };
  ties.push(made);
  relieve();
  return made;
}

/** Counts engine memory that is not in any tensor, such as a compiled function's, towards the next sweep. */
export function addPressure(bytes: number): void {
  hiddenBytes += bytes;
}

/** What the library holds in the engine. */
export interface MemoryUsage {
  /** Tensors and variables alive now, those that tapes and compiled functions hold included. */
  tensors: number;
  /** The bytes of their elements. Tensors that share a buffer, as after `reshape`, each count. */
  bytes: number;
  /** The highest that `bytes` has been since the previous call of `memory()`. */
  peakBytes: number;
}

/** Reports what is alive in the engine. */
export function memory(): MemoryUsage {
  const usage = { tensors: live.tensors, bytes: live.bytes } as MemoryUsage;
  // Not enumerable, so that two reports are equal whenever the same is alive.
  Object.defineProperty(usage, 'peakBytes', { value: live.peakBytes });
  live.peakBytes = live.bytes;
  return usage;
}
