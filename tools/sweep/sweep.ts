/** Draws spoilt calls, runs them with oneDNN off and on, and sorts out what went wrong. */
import { operandsOf, showCall, type Call } from './call.js';
import { EXAMPLES } from './examples.js';
import { drawFrom } from './random.js';
import type { Misuse } from './run-example.js';
import { spoil } from './spoil.js';
import { Supervisor, type Outcome } from './supervise.js';
import { opNamed } from '../../src/core/op.js';

export interface Plan {
  seed: string;
  /** For each op, or each example. */
  calls: number;
  /** Picks ops or functions by name. */
  only?: RegExp;
  /** Hears of each fault as soon as it is known. */
  onFault?: (fault: string) => void;
}

export interface Report {
  /** How many runs ended in each way. */
  counts: Partial<Record<Outcome['kind'] | 'disagreement', number>>;
  faults: string[];
}

/** The start of a child costs as much as hundreds of calls. */
const CALLS_A_CHILD = 4000;

const SOUND: Outcome['kind'][] = ['answered', 'refused', 'out of memory'];

function sameResult(a: Outcome['result'], b: Outcome['result']): boolean {
  // Loose, since it is to show unwritten memory and not rounding.
  const isNear = (x: number | null, y: number | null) => Math.abs(x - y) <= 0.05 * (1 + Math.abs(x));
  return a.every(([shape, checksum], index) => shape === b[index][0] && isNear(checksum, b[index][1]));
}

/** With NaN, huge values or chance, two sound kernels may differ. */
function mustAgree(call: Call): boolean {
  const isTame = (x: number | string) => typeof x === 'number' && Math.abs(x) < 1e4;
  const operands = operandsOf(call);
  const isRandom = opNamed(call.op).def.stateful && !/Resource|Variable/.test(call.op);
  return !isRandom && operands.every(({ dtype, data }) => /int/.test(dtype) || data.every(isTame));
}

async function run<T extends Call | Misuse>(groups: T[][], { onFault }: Plan): Promise<Report> {
  const report: Report = { counts: {}, faults: [] };
  const count = (kind: keyof Report['counts'], fault?: string) => {
    report.counts[kind] = (report.counts[kind] ?? 0) + 1;
    if (!fault) return;
    report.faults.push(`${kind}: ${fault}`);
    onFault?.(report.faults.at(-1));
  };
  const supervisor = new Supervisor();
  const runWith = (trials: T[], oneDNN: boolean) =>
    supervisor.run(trials, oneDNN, ({ kind, words, detail = '' }) =>
      count(kind, !SOUND.includes(kind) && `${words} (oneDNN ${oneDNN ? 'on' : 'off'}) ${detail}`),
    );
  try {
    while (groups.length > 0) {
      const drawn = groups.splice(0, Math.ceil(CALLS_A_CHILD / groups[0].length)).flat();
      const without = await runWith(drawn, false);
      // With oneDNN, the engine waits ten seconds for memory before it gives up.
      const kept = [...drawn.keys()].filter((index) => without[index].kind !== 'out of memory');
      const withIt = await runWith(
        kept.map((index) => drawn[index]),
        true,
      );
      kept.forEach((index, at) => {
        const [trial, off, on] = [drawn[index], without[index].result, withIt[at].result];
        if (!off || !on || !('op' in trial) || !mustAgree(trial) || sameResult(off, on)) return;
        count('disagreement', `${showCall(trial)} gave ${JSON.stringify(off)}, but with oneDNN ${JSON.stringify(on)}`);
      });
    }
  } finally {
    supervisor.close();
  }
  return report;
}

/** Spoils valid calls of raw ops. An op's calls depend only on the seed and its name. */
export function sweepOps(valid: Record<string, Call[]>, plan: Plan): Promise<Report> {
  const names = Object.keys(valid).filter((name) => plan.only?.test(name) ?? true);
  const groups = names.sort().map((name) => {
    const d = drawFrom(`${plan.seed} ${name}`);
    return Array.from({ length: plan.calls }, () => spoil(d.pick(...valid[name]), d));
  });
  return run(groups, plan);
}

/** Spoils the examples of the curated functions. */
export function sweepFunctions(plan: Plan): Promise<Report> {
  const groups = EXAMPLES.flatMap(({ name }, example) => {
    const misuse = (_: unknown, index: number) => ({ example, seed: `${plan.seed} ${name} ${index}` });
    return (plan.only?.test(name) ?? true) ? [Array.from({ length: plan.calls }, misuse)] : [];
  });
  return run(groups, plan);
}
