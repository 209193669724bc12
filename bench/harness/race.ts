/** Times the contestants on one workload, in turns, so that the machine's moods touch them all alike. */
import { median, perStep, type Window } from '../child/measure.js';
import { Runner } from './runner.js';

export interface Entrant {
  readonly contestant: string;
  readonly mode: string;
  readonly command: readonly string[];
  readonly warmupSeconds: number;
}

export interface Schedule {
  readonly rounds: number;
  readonly windowSeconds: number;
}

export interface Timing {
  readonly contestant: string;
  readonly mode: string;
  readonly version: string;
  /** From the start of the process to the first result. */
  readonly firstSeconds: number;
  /** JSON turns a loss that is not finite into null. */
  readonly losses: readonly (number | null)[];
  readonly windows: Window[];
  peakBytes: number;
}

export interface Outcome {
  readonly timings: Timing[];
  readonly failures: string[];
}

export const STATISTICS = {
  median: (windows: readonly Window[]): number => median(windows.map(perStep)),
  best: (windows: readonly Window[]): number => Math.min(...windows.map(perStep)),
  mean: (windows: readonly Window[]): number => total(windows, 'seconds') / total(windows, 'steps'),
};

export type Statistic = keyof typeof STATISTICS;

const total = (windows: readonly Window[], key: keyof Window): number => windows.reduce((sum, w) => sum + w[key], 0);

async function start({ contestant, mode, warmupSeconds }: Entrant, runner: Runner): Promise<Timing> {
  const started = performance.now();
  const { version } = await runner.receive<Pick<Timing, 'version'>>();
  const firstSeconds = (performance.now() - started) / 1000;
  const { losses } = await runner.receive<Pick<Timing, 'losses'>>();
  const warmedSeconds = (performance.now() - started) / 1000 - firstSeconds;
  if (warmedSeconds < warmupSeconds) await runner.runWindow(warmupSeconds - warmedSeconds);
  return { contestant, mode, version, firstSeconds, losses, windows: [], peakBytes: 0 };
}

export async function race(entrants: readonly Entrant[], { rounds, windowSeconds }: Schedule): Promise<Outcome> {
  const running = new Map<Runner, Timing>();
  const failures: string[] = [];
  const drop = async (runner: Runner, { contestant, mode }: Entrant | Timing, error: unknown): Promise<void> => {
    failures.push(`${contestant} (${mode}) failed: ${(error as Error).message}`);
    running.delete(runner);
    await runner.stop();
  };

  for (const entrant of entrants) {
    const runner = new Runner(entrant.command);
    try {
      running.set(runner, await start(entrant, runner));
    } catch (error) {
      await drop(runner, entrant, error);
    }
  }
  for (let round = 0; round < rounds; round++) {
    for (const [runner, timing] of running) {
      // One whose single step overruns a window many times would take up most of the run.
      if (total(timing.windows, 'seconds') > 4 * rounds * windowSeconds) continue;
      try {
        const { peakBytes, ...window } = await runner.runWindow(windowSeconds);
        timing.windows.push(window);
        timing.peakBytes = peakBytes;
      } catch (error) {
        await drop(runner, timing, error);
      }
    }
  }
  await Promise.all([...running.keys()].map((runner) => runner.stop()));
  const timings = [...running.values()];
  return { timings, failures: [...failures, ...disagreements(timings)] };
}

const TOLERANCE = 2e-4;

/** Names each contestant whose first losses stray from the median of all, which shows that it did other work. */
export function disagreements(timings: readonly Pick<Timing, 'contestant' | 'mode' | 'losses'>[]): string[] {
  const agreed = timings[0]?.losses.map((_, step) => median(timings.flatMap(({ losses }) => losses[step] ?? [])));
  const close = (loss: number | null, step: number): boolean =>
    loss !== null && Math.abs(loss - agreed[step]) <= TOLERANCE * Math.abs(agreed[step]);
  return timings
    .filter(({ losses }) => !losses.every(close))
    .map(
      ({ contestant, mode, losses }) =>
        `${contestant} (${mode}) has the losses ${JSON.stringify(losses)}, not ${JSON.stringify(agreed)}`,
    );
}
