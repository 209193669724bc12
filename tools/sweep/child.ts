/** Runs the trials in a file, one a line, and prints the outcome of each as soon as it is known. */
import { readFileSync, writeSync } from 'node:fs';
import { TapeflowError, scope } from 'tapeflow';
import { runCall } from './run-call.js';
import type { Outcome } from './supervise.js';

function outcomeOf(trial: any): Outcome {
  try {
    let result: unknown;
    scope(() => void (result = runCall(trial)));
    return { kind: 'answered', result };
  } catch (error) {
    if (error instanceof TapeflowError) return { kind: 'refused' };
    const lines = String(error?.stack ?? error).split('\n');
    return { kind: 'bare error', detail: lines.slice(0, 3).join(' ').replace(/\s+/g, ' ').replace(/\(file.*?\)/g, '') };
  }
}

const [trials, start] = process.argv.slice(2);
const OUTCOMES = 3;
for (const line of readFileSync(trials, 'utf8').split('\n').slice(Number(start))) {
  writeSync(OUTCOMES, `${JSON.stringify(outcomeOf(JSON.parse(line)))}\n`);
}
