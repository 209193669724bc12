import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';

/** Formats and writes a generated file. If the script was given --check, it fails instead where the file differs. */
export async function writeOrCheck(target: URL, draft: string, command: string): Promise<void> {
  const text = await format(draft, { ...(await resolveConfig(target)), filepath: fileURLToPath(target) });
  if (!parseArgs({ options: { check: { type: 'boolean' } } }).values.check) return writeFileSync(target, text);
  const present = existsSync(target) ? readFileSync(target, 'utf8') : '';
  if (present === text) return;
  const lines = new Set(present.split('\n'));
  const missing = text.split('\n').filter((line) => !lines.has(line));
  console.error([`${fileURLToPath(target)} is out of date. Run: ${command}`, ...missing.slice(0, 10)].join('\n+ '));
  process.exitCode = 1;
}
