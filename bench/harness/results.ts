/** What a run found: a cell for each contestant on each workload. */
import { CHAIN_LENGTH } from '../child/data.js';
import type { Contestant } from '../contestants.js';
import { STATISTICS, type Statistic, type Timing } from './race.js';

export interface Cell extends Timing {
  readonly workload: string;
  /** Seconds a step, by the run's statistic. */
  readonly seconds: number;
  readonly meanSeconds: number;
}

/** The cell of a contestant's fastest mode, or none if it has no timing. */
export function fastestCell(
  workload: string,
  { name, pauses }: Contestant,
  timings: readonly Timing[],
  statistic: Statistic,
): Cell[] {
  const share = workload === 'op' ? 1 / CHAIN_LENGTH : 1;
  return timings
    .filter(({ contestant }) => contestant === name)
    .map((timing) => ({
      ...timing,
      workload,
      seconds: share * STATISTICS[pauses ? 'mean' : statistic](timing.windows),
      meanSeconds: share * STATISTICS.mean(timing.windows),
    }))
    .sort((a, b) => a.seconds - b.seconds)
    .slice(0, 1);
}

export function findCell(cells: readonly Cell[], contestant: string, workload: string): Cell | undefined {
  return cells.find((cell) => cell.contestant === contestant && cell.workload === workload);
}
