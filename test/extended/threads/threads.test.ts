import { expect, test, vi } from 'vitest';
import { runFile, runSnippet } from '../../support/child.js';

vi.setConfig({ testTimeout: 300_000 });

/** Runs `main`, in which `thread(data)` starts a worker thread that runs `inThread`. */
const run = (main: string, inThread: string, env?: NodeJS.ProcessEnv) =>
  runSnippet(
    `import { once } from 'node:events';
    import { readFileSync, readdirSync, writeSync } from 'node:fs';
    import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
    import { configure, devices, ones, scope, tensor, variable } from 'tapeflow';
    import { workout } from '${new URL('workout.ts', import.meta.url).href}';
    const thread = (workerData) => new Worker(new URL(import.meta.url), { workerData });
    if (isMainThread) { ${main} } else { ${inThread} }`,
    { env: { TF_CPP_MIN_LOG_LEVEL: undefined, ...env } },
  );

const quietly = (stdout: string) => ({ status: 0, stdout, stderr: '' });

test('three threads and the main one work at once', async () => {
  const main = `const ends = [2, 3, 4].map((factor) => once(thread(factor), 'message'));
    await workout(1, '.');
    console.log((await Promise.all(ends)).join());`;
  expect(await run(main, `await workout(workerData, '.'); parentPort.postMessage(workerData);`)).toMatchObject(
    quietly('2,3,4\n'),
  );
});

test('the process survives the thread that loaded the engine being terminated at work', async () => {
  const main = `const busy = thread(); await once(busy, 'message'); await busy.terminate(); await workout(1, '.');`;
  const inThread = `tensor(1).add(1); parentPort.postMessage(0); for (;;) scope(() => ones([99, 99]).square().data());`;
  expect(await run(main, inThread)).toMatchObject(quietly(''));
});

test.runIf(process.platform === 'linux')('a thread that ends gives back its memory and native threads', async () => {
  const main = `const usage = [];
    for (let round = 0; round < 4; round++) {
      await once(thread(), 'exit');
      usage.push([process.memoryUsage.rss(), readdirSync('/proc/self/task').length]);
    }
    console.log(JSON.stringify(usage));`;
  const { stdout } = await run(main, `globalThis.held = variable(ones([50_000_000])); await workout(1, '.');`);
  const [[firstBytes, firstThreads], , , [lastBytes, lastThreads]] = JSON.parse(stdout);
  expect(lastBytes - firstBytes).toBeLessThan(200_000_000);
  expect(lastThreads).toBeLessThanOrEqual(firstThreads);
});

test.runIf(process.platform === 'linux')('the engine stays loaded, since its own threads outlive ours', async () => {
  const libraries = `new Set(readFileSync('/proc/self/maps', 'utf8').match(/\\S*(tensorflow|grpc|absl)\\S*\\.so\\S*/g)).size`;
  const main = `await once(thread(), 'exit'); console.log(${libraries});`;
  const { stdout } = await run(main, `devices(); writeSync(1, ${libraries} + ' ');`);
  expect(stdout).toMatch(/^([1-9]\d*) \1\n$/);
});

test("a thread's exit listeners can use tensors, and one that comes too late gets an error", async () => {
  const inThread = `const x = tensor(1).add(2);
    const print = () => { try { writeSync(1, x.add(1).item() + ' '); } catch ({ code }) { writeSync(1, code); } };
    process.on('exit', print).on('beforeExit', () => process.on('exit', print));`;
  expect(await run('thread();', inThread)).toMatchObject(quietly('4 DISPOSED'));
});

test('configure reaches the engine from a thread', async () => {
  const main = `await once(thread(), 'exit'); console.log(process.env.TF_ENABLE_ONEDNN_OPTS);`;
  const result = await run(main, 'configure({ oneDNN: false }); tensor(1);', { TF_ENABLE_ONEDNN_OPTS: '1' });
  expect(result).toMatchObject(quietly('0\n'));
});

test('ffi-napi is refused in a thread', async () => {
  const result = await run('thread();', 'tensor(1);', { TAPEFLOW_FFI: 'ffi-napi' });
  expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(/Unset TAPEFLOW_FFI/) });
});

test.for(['forks', 'threads', 'vmForks', 'vmThreads'])("works under vitest's pool %s", async (POOL) => {
  const { status, stdout, stderr } = await runFile('node_modules/vitest/vitest.mjs', {
    args: ['run', '--config', 'test/extended/threads/vitest.pool.config.ts'],
    env: { POOL, NO_COLOR: '1', NODE_OPTIONS: undefined },
  });
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: expect.stringMatching(/Tests +3 passed/) });
});
