/** Runs the trials in a file, one a line, and reports on each as it goes. */
import { readFileSync, writeSync } from 'node:fs';
import { TapeflowError, scope } from 'tapeflow';
import { showCall, type Call } from './call.js';
import { runCall } from './run-call.js';
import { prepare, type Misuse } from './run-example.js';
import type { Outcome } from './supervise.js';

const REPORTS = 3;
const report = (message: string | Outcome) => writeSync(REPORTS, `${JSON.stringify(message)}\n`);

function failure(error: any): Outcome {
  if (error instanceof TapeflowError)
    return { kind: error.code === 'RESOURCE_EXHAUSTED' ? 'out of memory' : 'refused' };
  const frames = [...String(error?.stack).matchAll(/\n\s+at (?:async |new )?(\S+)/g)].map((frame) => frame[1]);
  return { kind: 'bare error', detail: `${String(error).slice(0, 140)} at ${frames.slice(0, 4).join(' < ')}` };
}

async function attempt(trial: Call | Misuse): Promise<Outcome> {
  const [words, call] = 'op' in trial ? [showCall(trial), () => runCall(trial)] : await prepare(trial);
  report(words);
  try {
    if (!('op' in trial)) return (await call(), { kind: 'answered' });
    return { kind: 'answered', result: scope(call) as Outcome['result'] };
  } catch (error) {
    return failure(error);
  }
}

const [trials, start] = process.argv.slice(2);
for (const line of readFileSync(trials, 'utf8').split('\n').slice(Number(start))) {
  report(await attempt(JSON.parse(line)));
}
