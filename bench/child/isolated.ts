/** Calls a module's function in a fresh process, whose memory and compiled code owe nothing to earlier work. */
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CALL = `
  const [url, name, args] = JSON.parse(process.argv[1]);
  console.log(JSON.stringify(await (await import(url))[name](...args)));
`;

/** The arguments and the result travel as JSON. */
export async function isolated<Result>(url: string, name: string, ...args: unknown[]): Promise<Result> {
  const flags = ['--input-type=module', '--eval', CALL, JSON.stringify([url, name, args])];
  const { stdout } = await promisify(execFile)(process.execPath, flags, { timeout: 3_600_000 }).catch(
    ({ stderr, signal }: { stderr: string; signal: string | null }) => {
      throw new Error(`${fileURLToPath(url)} failed: ${signal ?? ''}\n${stderr.slice(-3000)}`);
    },
  );
  return JSON.parse(stdout.trim().split('\n').at(-1)!) as Result;
}
