import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll } from 'vitest';
import { condaInterpreter } from '../../../tools/conda-env.js';

/** A folder that lasts as long as the test file, and in which Python runs. Python is slow to start, so tests share runs. */
export function pythonFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'tapeflow-python-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const at = (...names) => join(folder, ...names);
  return {
    at,
    /** Runs a script, given by its path from this file. */
    async run(environment, script, ...args) {
      const command = ['-B', fileURLToPath(new URL(script, import.meta.url)), ...args];
      await promisify(execFile)(await condaInterpreter(environment), command, { cwd: folder });
    },
    /** Reads what report.py wrote. */
    report: (name) =>
      JSON.parse(readFileSync(at(name), 'utf8'), (_, value) => (value?.nonFinite ? Number(value.nonFinite) : value)),
  };
}
