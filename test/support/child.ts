// Runs code in a child process in which TypeScript loads and 'tapeflow' means src/, as it does in that child's own
// children and worker threads.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The repository's root folder. */
export const root = fileURLToPath(new URL('../..', import.meta.url));

export interface ChildOptions {
  args?: string[];
  /** Options for Node itself. */
  nodeArgs?: string[];
  /** Added to this process's environment. `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Milliseconds after which the child is killed. */
  timeout?: number;
}

export interface ChildResult {
  /** The exit code, or null if a signal ended the child. */
  status: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** The environment for starting such a child by other means, such as under `unshare`. */
export function childEnv(env: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const register = new URL('../../tools/register.js', import.meta.url);
  return { ...process.env, NODE_OPTIONS: `--import ${register.href}`, ...env };
}

/** Starts a file, given by its full path or its path from the repository's root. */
export function startFile(file: string, options: ChildOptions = {}): ChildProcessWithoutNullStreams {
  const { args = [], nodeArgs = [], env, cwd = root, timeout = 600_000 } = options;
  const settings = { env: childEnv(env), cwd, timeout, killSignal: 'SIGKILL' } as const;
  return spawn(process.execPath, [...nodeArgs, resolve(root, file), ...args], settings);
}

/** Waits for a child and collects its output. A failure is a result, and does not throw. */
export function finished(child: ChildProcessWithoutNullStreams): Promise<ChildResult> {
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  return new Promise((done, fail) => {
    child.on('error', fail).on('close', (status, signal) => done({ status, signal, ...output }));
  });
}

/** Runs a file to its end. */
export function runFile(file: string, options?: ChildOptions): Promise<ChildResult> {
  return finished(startFile(file, options));
}

/** Runs the `tapeflow` command. */
export function runCommand(args: string[], options?: ChildOptions): Promise<ChildResult> {
  return runFile('src/cli/main.ts', { ...options, args });
}

/** Calls `use` with a new empty folder, in which scripts are ES modules, and removes it afterwards. */
export async function inTemporaryFolder<T>(use: (folder: string) => T | Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'tapeflow-'));
  try {
    writeFileSync(join(folder, 'package.json'), '{ "type": "module" }\n');
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Runs TypeScript or JavaScript source as an ES module, by default in a temporary folder. */
export function runSnippet(source: string, options?: ChildOptions): Promise<ChildResult> {
  return inTemporaryFolder((folder) => {
    const file = join(folder, 'snippet.ts');
    writeFileSync(file, source);
    return runFile(file, { cwd: folder, ...options });
  });
}
