/** One run of all the workers. */
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism, constants } from 'node:os';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { freeAddresses } from './network.js';

/** How long a worker has to end by itself once it is told to. */
const GRACE_MILLISECONDS = 3000;
/** How long to wait for the output of a worker that has ended. A child of its own may hold its pipes for ever. */
const DRAIN_MILLISECONDS = 1000;

/** How a process ended. */
export interface Ending {
  /** As a shell would report it. */
  readonly status: number;
  readonly description: string;
}

export async function endingOf(child: ChildProcess): Promise<Ending> {
  const [code, signal] = (await once(child, 'exit')) as [number, NodeJS.Signals | null];
  if (signal) return { status: 128 + constants.signals[signal], description: `was killed by ${signal}` };
  return { status: code, description: `exited with status ${code}` };
}

function relay(input: Readable, output: Writable, rank: number): void {
  createInterface({ input, crlfDelay: Infinity }).on('line', (line) => output.write(`[${rank}] ${line}\n`));
}

function start(command: readonly string[], addresses: readonly string[], rank: number): ChildProcess {
  const env = {
    TF_NUM_INTRAOP_THREADS: String(Math.max(1, Math.floor(availableParallelism() / addresses.length))),
    ...process.env,
    TF_CONFIG: JSON.stringify({ cluster: { worker: addresses }, task: { type: 'worker', index: rank } }),
  };
  const worker = spawn(process.execPath, [...process.execArgv, ...command], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  relay(worker.stdout, process.stdout, rank);
  relay(worker.stderr, process.stderr, rank);
  worker.once('exit', () => {
    setTimeout(() => [worker.stdout, worker.stderr].forEach((pipe) => pipe.destroy()), DRAIN_MILLISECONDS).unref();
  });
  return worker;
}

/** Runs them until all have ended, and gives the first failure, if any. That, or `interrupt`, stops the rest. */
export async function runWorkers(
  command: readonly string[],
  count: number,
  interrupt: AbortSignal,
): Promise<Ending | undefined> {
  const addresses = await freeAddresses(count);
  if (interrupt.aborted) return undefined;
  const workers = addresses.map((_, rank) => start(command, addresses, rank));
  const signalAll = (signal: NodeJS.Signals): void => workers.forEach((worker) => worker.kill(signal));
  const stop = (): void => {
    signalAll('SIGTERM');
    setTimeout(signalAll, GRACE_MILLISECONDS, 'SIGKILL').unref();
  };
  let failure: Ending | undefined;
  const watch = async (worker: ChildProcess, rank: number): Promise<void> => {
    const closed = new Promise((resolve) => worker.once('close', resolve));
    const { status, description } = await endingOf(worker);
    if (status !== 0 && !failure) {
      failure = { status, description: `worker ${rank} ${description}` };
      stop();
    }
    await closed;
  };
  interrupt.addEventListener('abort', stop);
  try {
    await Promise.all(workers.map(watch));
    return failure;
  } finally {
    interrupt.removeEventListener('abort', stop);
    signalAll('SIGKILL');
  }
}
