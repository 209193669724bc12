/** The targets that compare contestants. Each is tapeflow's time over a rival's, within one run. */
import type { Target } from './child/target.js';
import { findCell, type Cell } from './harness/results.js';
import { WORKLOADS } from './workloads.js';

interface Comparison {
  readonly name: string;
  readonly ours: string;
  /** The fastest of these is the rival. */
  readonly rivals: readonly string[];
  /** The highest ratio allowed on each workload; undefined where it is only shown. */
  readonly limits: Readonly<Record<string, number | undefined>>;
  readonly time?: 'meanSeconds';
}

const everywhere = (limit: number, workloads = WORKLOADS): Record<string, number> =>
  Object.fromEntries(workloads.map(({ name }) => [name, limit]));
const TRAINING = WORKLOADS.filter(({ trains }) => trains);
const STEPS = WORKLOADS.filter(({ name }) => name !== 'op');

const COMPARISONS: readonly Comparison[] = [
  {
    name: 'eager / eager floor',
    ours: 'scoped',
    rivals: ['floor-eager'],
    limits: { op: 1.5, tiny: 1.5, mlp: 1.15, cnn: 1.15 },
  },
  { name: 'recorded / eager floor', ours: 'recorded', rivals: ['floor-eager'], limits: { op: 2 } },
  { name: 'eager / Python TensorFlow eager', ours: 'scoped', rivals: ['tf-eager'], limits: everywhere(1) },
  { name: 'eager / PyTorch', ours: 'scoped', rivals: ['torch'], limits: { cnn: 1 } },
  {
    name: 'no scope / scoped',
    ours: 'unscoped',
    rivals: ['scoped'],
    limits: everywhere(1.5, STEPS),
    time: 'meanSeconds',
  },
  {
    name: 'jit / best floor',
    ours: 'jit',
    rivals: ['floor-eager', 'floor-graph', 'floor-xla'],
    limits: everywhere(1.1),
  },
  { name: 'jit / PyTorch', ours: 'jit', rivals: ['torch'], limits: everywhere(1, TRAINING) },
  { name: 'jit / tf.function', ours: 'jit', rivals: ['tf-function'], limits: everywhere(1, TRAINING) },
  { name: 'jit / tf.function with XLA', ours: 'jit', rivals: ['tf-xla'], limits: everywhere(1, TRAINING) },
  { name: 'jit / JAX', ours: 'jit', rivals: ['jax'], limits: { tiny: undefined, mlp: undefined, cnn: 1 / 3 } },
];

/** The comparisons for which the run timed both sides. */
export function compare(cells: readonly Cell[]): Target[] {
  return COMPARISONS.flatMap(({ name, ours, rivals, limits, time = 'seconds' }) =>
    Object.entries(limits).flatMap(([workload, atMost]): Target[] => {
      const times = [ours, ...rivals].map((contestant) => findCell(cells, contestant, workload)?.[time as 'seconds']);
      if (!times.every((seconds) => seconds !== undefined)) return [];
      return [{ name: `${workload}: ${name}`, value: times[0] / Math.min(...times.slice(1)), unit: 'ratio', atMost }];
    }),
  );
}
