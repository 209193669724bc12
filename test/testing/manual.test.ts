// The failing test of docs/custom-gradients.md fails as the page shows, and its cure works.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inTemporaryFolder, root, runFile } from '../support/child.js';
import { namedBlock } from '../support/markdown.js';

const PAGE = 'docs/custom-gradients.md';
const page = readFileSync(join(root, PAGE), 'utf8');
const broken = namedBlock(PAGE, 'hypot.test.ts');
const cure = /should be `(.*?)`/.exec(page)[1];
const cured = broken.replace(/dy\.mul.*\)/, cure).replace('the right gradient', 'been cured');
const report = /```text\n([^]*?)\n```/.exec(page)[1].split('\n');

test('under node:test', () =>
  inTemporaryFolder(async (folder) => {
    symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
    const run = (name: string, source: string) => {
      writeFileSync(join(folder, name), source);
      return runFile(join(folder, name), { cwd: folder, nodeArgs: ['--test-reporter=spec'] });
    };
    const [before, after] = await Promise.all([run('broken.ts', broken), run('cured.ts', cured)]);
    for (const line of report) expect(before.stdout).toContain(line);
    expect([before.status, after.status]).toEqual([1, 0]);
  }));
