/** What `tapeflow launch` does: it moves itself into a private network, and there runs the workers until they succeed. */
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import { FileError } from '../../base/errors.js';
import { unshareArguments } from './network.js';
import { endingOf, runWorkers } from './workers.js';

export interface LaunchOptions {
  readonly workers: number;
  readonly restarts: number;
  readonly openPorts?: boolean;
}

/** Aborts, with the name of a signal, when this process is told to end, or loses its parent or the reader of its output. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => controller.abort(signal));
  for (const output of [process.stdout, process.stderr]) output.on('error', () => controller.abort('SIGPIPE'));
  process.once('disconnect', () => controller.abort('SIGHUP')).channel?.unref();
  return controller.signal;
}

/** Runs this command again in a network namespace, where open ports do no harm. */
async function inPrivateNetwork(command: string[], { workers, restarts }: LaunchOptions): Promise<number> {
  const self = [process.execPath, ...process.execArgv, process.argv[1], 'launch'];
  const options = ['--workers', String(workers), '--restarts', String(restarts), '--open-ports'];
  const interrupt = interruption();
  // The channel carries nothing. It closes if this process is killed, which tells the other to stop the workers.
  const inner = spawn('unshare', [...unshareArguments(), ...self, ...options, ...command], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  interrupt.addEventListener('abort', () => inner.kill(interrupt.reason as NodeJS.Signals));
  return (await endingOf(inner)).status;
}

async function supervise(command: string[], { workers, restarts }: LaunchOptions): Promise<number> {
  const interrupt = interruption();
  for (let attempt = 1; ; attempt++) {
    const failure = await runWorkers(command, workers, interrupt);
    if (interrupt.aborted) return 128 + constants.signals[interrupt.reason as NodeJS.Signals];
    if (!failure) return 0;
    const next = attempt > restarts ? 'all are stopped' : `restart ${attempt} of ${restarts}`;
    console.error(`tapeflow: ${failure.description}; ${next}`);
    if (attempt > restarts) return failure.status;
  }
}

/** Gives the status to exit with: 0, or that of the worker that failed first. */
export async function launch(script: string, args: readonly string[], options: LaunchOptions): Promise<number> {
  if (!existsSync(script)) throw new FileError(script, 'there is no such script');
  const command = [resolve(script), ...args];
  // A lone worker starts no server.
  return options.openPorts || options.workers === 1 ? supervise(command, options) : inPrivateNetwork(command, options);
}
