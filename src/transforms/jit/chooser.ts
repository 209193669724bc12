/** Picks the faster compiler for one trace, by timing its real calls. Each call runs once, on one of the two. */

/** The engine's graph executor, or XLA. */
export type Compiler = 'graph' | 'xla';

const LEAST_CALLS = 8;
const TRIAL_CALLS = 15;
/** A rough cost of compiling with XLA. It is not tried until the function has run for that long. */
const COMPILE_MILLISECONDS = { fixed: 100, perNode: 2 };

/** The engine never frees what XLA has compiled, some megabytes a trace. This bounds what `auto` can lose that way. */
const MOST_DISCARDED = 32;
let discarded = 0;

function median(samples: readonly number[]): number {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1];
}

export class Chooser {
  /** The compiler in use; while `isSettled` is false, the one in use so far. */
  choice: Compiler;
  isSettled: boolean;
  reason: string;
  private calls = 0;
  private debt: number;
  private trial: Record<Compiler, number[]> | undefined;

  constructor(requested: Compiler | 'auto', nodeCount: number, obstacle: string | undefined) {
    this.choice = requested === 'auto' ? 'graph' : requested;
    this.isSettled = requested !== 'auto' || obstacle !== undefined;
    this.debt = COMPILE_MILLISECONDS.fixed + COMPILE_MILLISECONDS.perNode * nodeCount;
    if (requested !== 'auto') this.reason = 'it was asked for';
    else
      this.reason = obstacle
        ? `XLA would not check or match ${obstacle}`
        : 'it has not run long enough for XLA to be worth trying';
  }

  next(): Compiler {
    if (!this.trial || this.isSettled) return this.choice;
    // The two take turns, so that a change in the machine's load hits both.
    return this.trial.xla.length <= this.trial.graph.length ? 'xla' : 'graph';
  }

  record(compiler: Compiler, milliseconds: number): void {
    if (this.isSettled) return;
    if (!this.trial) {
      // The first call prepares the graph, and says nothing of how much the function is used.
      if (this.calls++ > 0) this.debt -= milliseconds;
      if (this.debt >= 0 || this.calls < LEAST_CALLS) return;
      if (discarded < MOST_DISCARDED) this.trial = { graph: [], xla: [] };
      else this.settle('graph', `${discarded} traces that XLA compiled were dropped, and the engine cannot free them`);
      return;
    }
    this.trial[compiler].push(milliseconds);
    // XLA's first call compiles.
    const [graph, xla] = [this.trial.graph.slice(1), this.trial.xla.slice(1)];
    if (graph.length < 2) return;
    const hopeless = Math.min(...xla) > 2 * Math.max(...graph);
    if (graph.length < TRIAL_CALLS && !hopeless) return;
    const [graphTime, xlaTime] = [median(graph), median(xla)];
    this.settle(
      xlaTime < graphTime ? 'xla' : 'graph',
      `a call took ${graphTime.toPrecision(3)} ms as a graph, and ${xlaTime.toPrecision(3)} ms with XLA`,
    );
  }

  /** Whether XLA is on trial and has yet to run, so that a failure is one of compiling, and has had no effects. */
  get isXlaUnproven(): boolean {
    return !this.isSettled && this.trial?.xla.length === 0;
  }

  /** Notes that the trace is gone. */
  discard(): void {
    if (this.trial?.xla.length) discarded++;
  }

  settle(choice: Compiler, reason: string): void {
    Object.assign(this, { choice, reason, isSettled: true });
  }
}
