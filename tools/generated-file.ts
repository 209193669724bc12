import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

/** Writes a generated file. If the script was given --check, it fails instead where the file differs. */
export function writeOrCheck(target: URL, text: string, command: string): void {
  if (!parseArgs({ options: { check: { type: 'boolean' } } }).values.check) return writeFileSync(target, text);
  const present = existsSync(target) ? readFileSync(target, 'utf8') : '';
  if (present === text) return;
  const lines = new Set(present.split('\n'));
  const missing = text.split('\n').filter((line) => !lines.has(line));
  console.error([`${fileURLToPath(target)} is out of date. Run: ${command}`, ...missing.slice(0, 10)].join('\n+ '));
  process.exitCode = 1;
}
