import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { locateLibrary } from '../../src/backend/locate.js';
import { runCommand, runSnippet } from '../support/child.js';
import { archive, scratch } from './fixtures.js';

const withNoEngine = () => ({ env: { TAPEFLOW_CACHE: scratch(), TAPEFLOW_LIBTENSORFLOW: undefined } });

test('with no engine the package imports in silence, and the first op says what to run', async () => {
  const source = `import { tensor } from 'tapeflow';
    try { tensor([1]).add(1).data(); } catch (error) { console.log(error.code, error.message); }`;
  const { stdout, stderr } = await runSnippet(source, withNoEngine());
  expect(stdout).toMatch(/^ENGINE_MISSING .*npx tapeflow install\n$/);
  expect(stderr).toBe('');
});

describe('install', () => {
  test('fetches nothing when TAPEFLOW_LIBTENSORFLOW names a library', async () => {
    const env = { TAPEFLOW_CACHE: scratch(), TAPEFLOW_LIBTENSORFLOW: locateLibrary() };
    const { status, stdout } = await runCommand(['install'], { env });
    expect([status, stdout]).toEqual([0, `libtensorflow is ready: ${locateLibrary()}\n`]);
    expect(readdirSync(env.TAPEFLOW_CACHE)).toEqual([]);
  });

  test('refuses a malformed digest', async () => {
    const args = ['install', '--from', archive('').path, '--sha256', 'abc'];
    const { status, stderr } = await runCommand(args, withNoEngine());
    expect([status, stderr]).toEqual([1, expect.stringContaining('64 hexadecimal digits')]);
  });

  test('refuses a library that fails the self-test, with no stack trace', async () => {
    const options = withNoEngine();
    const { status, stderr } = await runCommand(['install', '--from', archive('no library').path], options);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/nothing was changed[^]*damaged/)]);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(readdirSync(options.env.TAPEFLOW_CACHE, { recursive: true })).toEqual(['engines']);
  });
});

describe('doctor', () => {
  test('reports versions, driver and devices', async () => {
    const { status, stdout } = await runCommand(['doctor']);
    expect(stdout).toMatch(/libtensorflow +2\.\d+\.\d+\ndriver +(koffi|ffi-napi)\ndevices +.*CPU:0[^]*No faults found/);
    expect(status).toBe(0);
  });

  test('says what to run when there is no engine', async () => {
    const { status, stdout } = await runCommand(['doctor'], withNoEngine());
    expect([status, stdout]).toEqual([1, expect.stringMatching(/Fault: .*npx tapeflow install/)]);
  });

  test('names a variable that points at nothing', async () => {
    const env = { TAPEFLOW_LIBTENSORFLOW: join(scratch(), 'absent.so') };
    const { status, stdout } = await runCommand(['doctor'], { env });
    expect([status, stdout]).toEqual([1, expect.stringMatching(/TAPEFLOW_LIBTENSORFLOW names .*absent.so/)]);
  });
});
