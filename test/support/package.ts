import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from './child.js';

/** Runs a program with none of this repository's npm or Node settings. A failure throws with all its output. */
export async function run(program: string, args: string[], cwd: string, env: NodeJS.ProcessEnv = {}): Promise<string> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(node_options|npm_config_(node_options|local_prefix|loglevel))$/i.test(name),
  );
  const settings = { cwd, env: { ...Object.fromEntries(inherited), ...env }, maxBuffer: Infinity };
  try {
    return (await promisify(execFile)(program, args, settings)).stdout;
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\n${(cause as { stdout: string }).stdout}`, { cause });
  }
}

/** Runs this repository's TypeScript compiler. */
export function tsc(args: string[], cwd: string): Promise<string> {
  return run(process.execPath, [join(root, 'node_modules/typescript/bin/tsc'), ...args], cwd);
}

/** Type-checks the .ts files at the top of a folder as a strict user would, the declarations that they import too. */
export function typeCheck(folder: string, options: object = {}): Promise<string> {
  // Node's types alone: a user has none of the others that this repository installs.
  const typeRoot = join(folder, 'types');
  mkdirSync(typeRoot);
  symlinkSync(join(root, 'node_modules/@types/node'), join(typeRoot, 'node'), 'junction');
  const compilerOptions = {
    strict: true,
    target: 'ES2023',
    module: 'NodeNext',
    moduleDetection: 'force',
    typeRoots: [typeRoot],
    noEmit: true,
    ...options,
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['*.ts'] }));
  return tsc([], folder);
}
