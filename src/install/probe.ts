import { fork } from 'node:child_process';
import { once } from 'node:events';
import { extname } from 'node:path';
import { text } from 'node:stream/consumers';

/** What a working engine says of itself. */
export interface ProbedEngine {
  readonly version: string;
  readonly driver: string;
  readonly devices: readonly string[];
}

/** The outcome of a self-test, with all that the engine logged. */
export type Probe = { readonly log: string } & ({ readonly engine: ProbedEngine } | { readonly failure: string });

const TIMEOUT_MS = 10 * 60 * 1000;

/** Tests a library in a child process, since a bad one can kill the process that loads it. */
export async function probe(library: string, env: NodeJS.ProcessEnv = {}): Promise<Probe> {
  const child = fork(new URL(`./probe-child${extname(import.meta.url)}`, import.meta.url), {
    env: { ...process.env, TAPEFLOW_LIBTENSORFLOW: library, TF_CPP_MIN_LOG_LEVEL: '0', ...env },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    timeout: TIMEOUT_MS,
  });
  let report: { engine: ProbedEngine } | { failure: string } | undefined;
  child.on('message', (message) => (report = message as typeof report));
  const [log, [status, signal]] = await Promise.all([text(child.stderr!), once(child, 'close')]);
  const death = `the self-test ended with ${signal ?? `status ${status}`}\n${log.trim().split('\n').slice(-10).join('\n')}`;
  return { log, ...(report ?? { failure: death.trim() }) };
}
