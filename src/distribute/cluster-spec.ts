/** Reads TF_CONFIG, the variable by which TensorFlow's launchers tell a process its place in a cluster. */
import { ArgumentError } from '../base/errors.js';
import { checkInteger, show } from '../base/options.js';

export interface ClusterSpec {
  /** `host:port` for each worker, in order of rank. */
  readonly addresses: readonly string[];
  readonly rank: number;
}

const SUBJECT = 'TF_CONFIG';
const EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}';
/** In order of rank. An evaluator may be listed too, but takes no part in training. */
const JOBS = ['chief', 'worker'];

interface Config {
  cluster?: Record<string, unknown>;
  task?: { type?: string; index?: number };
}

function parse(text: string): Config | null {
  try {
    return JSON.parse(text) as Config | null;
  } catch (error) {
    throw new ArgumentError(SUBJECT, `it is not JSON (${(error as Error).message}); write it as ${EXAMPLE}`);
  }
}

function addressesOf(job: string, listed: unknown = []): string[] {
  if (!Array.isArray(listed)) throw new ArgumentError(SUBJECT, `cluster.${job} must be an array, not ${show(listed)}`);
  for (const address of listed) {
    const port = typeof address === 'string' && /^(?:[\w.-]+|\[[\da-f:.]+\]):(\d+)$/i.exec(address)?.[1];
    if (!(Number(port) >= 1 && Number(port) <= 65535)) {
      throw new ArgumentError(SUBJECT, `${show(address)} in cluster.${job} is not of the form host:port`);
    }
  }
  return listed as string[];
}

export function parseClusterSpec(text: string): ClusterSpec {
  const { cluster, task } = parse(text) ?? {};
  if (!cluster || typeof cluster !== 'object' || !task) {
    throw new ArgumentError(SUBJECT, `it needs a cluster and a task, as in ${EXAMPLE}`);
  }
  const { type = '', index = NaN } = task;
  const foreign = [...Object.keys(cluster).filter((job) => job !== 'evaluator'), type].find(
    (job) => !JOBS.includes(job),
  );
  if (foreign !== undefined) {
    throw new ArgumentError(SUBJECT, `only the jobs 'chief' and 'worker' can train, not ${show(foreign)}`);
  }
  const [chiefs, workers] = JOBS.map((job) => addressesOf(job, cluster[job]));
  const addresses = [...chiefs, ...workers];
  const repeated = addresses.find((address, at) => addresses.indexOf(address) !== at);
  if (repeated) throw new ArgumentError(SUBJECT, `two workers have the address ${repeated}`);
  checkInteger(SUBJECT, 'task.index', task.index, 0);
  const { length } = type === 'chief' ? chiefs : workers;
  if (index >= length) throw new ArgumentError(SUBJECT, `task.index is ${index}, but cluster.${type} lists ${length}`);
  return { addresses, rank: type === 'chief' ? index : chiefs.length + index };
}
