import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, test, vi } from 'vitest';
import { expectClose } from '../../support/checks.js';
import { finished, inTemporaryFolder, runSnippet } from '../../support/child.js';
import { namedBlock } from '../../support/markdown.js';
import { LAUNCH, launch, reports, startIsolated } from './namespace.js';

vi.setConfig({ testTimeout: 300_000 });

const PRELUDE = `import * as fs from 'node:fs';
  const rank = JSON.parse(process.env.TF_CONFIG).task.index;\n`;

/** Calls `use` with a folder whose `worker.js` has this source. */
const withWorker = <T>(source: string, use: (cwd: string) => Promise<T>) =>
  inTemporaryFolder((cwd) => {
    writeFileSync(join(cwd, 'worker.js'), PRELUDE + source);
    return use(cwd);
  });

const launchTwo = (source: string, options: string[] = [], args: string[] = []) =>
  withWorker(source, (cwd) => launch(['--workers', '2', ...options, 'worker.js', ...args], { cwd }));

const sortedLines = (text: string) => text.trimEnd().split('\n').sort();

test('prefixes each line of both streams, and passes arguments on as they are', async () => {
  const args = ['--workers', '$(echo 9) "a b"'];
  const source = `console.log('one\\n' + process.argv.slice(2).join('|')); process.stderr.write('no newline');`;
  const { status, stdout, stderr } = await launchTwo(source, [], args);
  expect([status, sortedLines(stdout), sortedLines(stderr)]).toEqual([
    0,
    [0, 1].flatMap((rank) => [`[${rank}] ${args.join('|')}`, `[${rank}] one`]),
    ['[0] no newline', '[1] no newline'],
  ]);
});

test('stops all when one fails, even a worker that ignores SIGTERM, and gives up after the last restart', async () => {
  const source = `if (rank === 0) {
      process.on('SIGTERM', () => {});
      fs.writeFileSync('ready', '');
    }
    setInterval(() => rank === 1 && fs.existsSync('ready') && (fs.rmSync('ready'), process.exit(7)), 20);`;
  const { status, stderr } = await launchTwo(source, ['--restarts', '1']);
  expect([status, stderr.trimEnd().split('\n')]).toEqual([
    7,
    ['restart 1 of 1', 'all are stopped'].map((next) => `tapeflow: worker 1 exited with status 7; ${next}`),
  ]);
});

test.for(['SIGINT', 'SIGKILL'] as const)('no worker outlives a %s of the launcher', (signal) =>
  withWorker('console.log(process.pid); setTimeout(() => {}, 200_000);', async (cwd) => {
    const launcher = startIsolated([...LAUNCH, '--workers', '2', '--restarts', '5', 'worker.js'], { cwd });
    const pids: string[] = [];
    createInterface(launcher.stdout).on('line', (line) => pids.push(line.slice(4)) === 2 && launcher.kill(signal));
    expect(await once(launcher, 'close')).toEqual(signal === 'SIGINT' ? [130, null] : [null, signal]);
    expect(pids.map((pid) => existsSync(`/proc/${pid}`))).toEqual([false, false]);
  }),
);

test.for([
  [['--workers', '0', 'worker.js'], /from 1 to 256/],
  [['--workers', '2', '--restarts', '-1', 'worker.js'], /whole number/],
  [['worker.js'], /--workers/],
  [['--workers', '2', 'missing.js'], /missing.js: there is no such script/],
] as [string[], RegExp][])('refuses %j', async ([args, message]) => {
  expect(await launch(args)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(message) });
});

describe('the network', () => {
  const REPORT = `import { networkInterfaces } from 'node:os';
    const [network, interfaces] = [fs.readlinkSync('/proc/self/ns/net'), Object.keys(networkInterfaces())];
    console.log(JSON.stringify({ rank, network, interfaces }));`;

  /** Launches two workers from a network whose name it also gives. `unshare` stands in for that command, if given. */
  const run = (options: string[], unshare?: string | null) =>
    withWorker(REPORT, async (cwd) => {
      mkdirSync(join(cwd, 'bin'));
      if (unshare) writeFileSync(join(cwd, 'bin/unshare'), `#!/bin/sh\n${unshare}`, { mode: 0o755 });
      const path = unshare === undefined ? [] : ['env', `PATH=${cwd}/bin`];
      const noting = ['sh', '-c', 'readlink /proc/self/ns/net > outer && exec "$@"', 'sh'];
      const command = [...noting, ...path, ...LAUNCH, '--workers', '2', ...options, 'worker.js'];
      const result = await finished(startIsolated(command, { cwd }));
      return { ...result, outer: readFileSync(join(cwd, 'outer'), 'utf8').trim() };
    });

  test('is one of their own, with only loopback', async () => {
    const { stdout, outer } = await run([]);
    const workers = reports(stdout);
    expect(workers).toEqual([0, 1].map((rank) => ({ rank, network: workers[0].network, interfaces: ['lo'] })));
    expect(workers[0].network).not.toBe(outer);
  });

  test.for([
    ['there is no unshare command', null],
    ['Operation not permitted', 'echo Operation not permitted >&2; exit 1'],
  ] as const)('cannot be private (%s), so no worker starts', async ([reason, unshare]) => {
    const message = expect.stringMatching(new RegExp(`${reason}.*every interface.*--open-ports`));
    expect(await run([], unshare)).toMatchObject({ status: 1, stdout: '', stderr: message });
  });

  test("is the launcher's with --open-ports", async () => {
    const { stdout, outer } = await run(['--open-ports'], null);
    expect(reports(stdout).map(({ network }) => network)).toEqual([outer, outer]);
  });
});

test("the manual's script, killed in its third epoch, resumes and ends as a lone worker does", async () => {
  const script = namedBlock('docs/distributed.md', 'train-sharded.ts');
  const crash = `if (group.rank === 1 && optimizer.optimizer.steps.item() === 20n && !existsSync('crashed')) {
    writeFileSync('crashed', '');
    process.kill(process.pid, 'SIGKILL');
  }\n`;
  const crashing = script.replace(/(for \(const batch of loader\)) (.*)/, `$1 { $2 ${crash} }`);
  const resumed = await inTemporaryFolder((cwd) => {
    writeFileSync(join(cwd, 'train.ts'), `import { existsSync, writeFileSync } from 'node:fs';\n${crashing}`);
    return launch(['--workers', '2', '--restarts', '1', 'train.ts'], { cwd });
  });
  expect(resumed).toMatchObject({ status: 0, stderr: expect.stringMatching(/killed by SIGKILL; restart 1 of 1/) });
  const alone = await runSnippet(script, { env: { TF_CONFIG: undefined } });
  const log = (text: string) =>
    [...text.matchAll(/epoch (\d+): loss (.*)/g)].map((match) => match.slice(1).map(Number));
  expect(log(resumed.stdout).map(([epoch]) => epoch)).toEqual([1, 2, 3, 4, 5]);
  expectClose(log(resumed.stdout).flat(), log(alone.stdout).flat(), 1e-4);
});
