// The engine's server listens on every interface, so these tests start it only in network namespaces of their own.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { childEnv, finished, root, type ChildOptions } from '../../support/child.js';

export const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

/** Starts a command where the only interface is loopback. */
export function startIsolated(command: string[], { env, cwd = root, timeout = 280_000 }: ChildOptions = {}) {
  const enter = ['--net', '--map-root-user', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  const settings = { env: childEnv({ PATH: `${process.env.PATH}:/usr/sbin:/sbin`, ...env }), cwd, timeout };
  return spawn('unshare', [...enter, ...command], { ...settings, killSignal: 'SIGKILL' });
}

export const LAUNCH = [process.execPath, `${root}src/cli/main.ts`, 'launch'];

export const launch = (args: string[], options?: ChildOptions) =>
  finished(startIsolated([...LAUNCH, ...args], options));

/** Runs a script on two hosts that a virtual cable joins, with no launcher. */
export const onTwoHosts = (script: string, args: string[] = [], options?: ChildOptions) =>
  finished(startIsolated(['sh', beside('two-hosts.sh'), process.execPath, beside(script), ...args], options));

/** What the workers printed as JSON, in order of rank. */
export function reports(stdout: string): any[] {
  const found = [...stdout.matchAll(/^(?:\[\d+\] )?(\{.*\})$/gm)].map(([, json]) => JSON.parse(json));
  return found.sort((a, b) => a.rank - b.rank);
}
