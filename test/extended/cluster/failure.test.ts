import { expect, test, vi } from 'vitest';
import { finished, inTemporaryFolder } from '../../support/child.js';
import { onTwoHosts, reports, startIsolated } from './namespace.js';

vi.setConfig({ testTimeout: 300_000, maxConcurrency: 2 });

const run = async (...args: string[]) =>
  reports((await inTemporaryFolder((cwd) => onTwoHosts('failure.ts', args, { cwd }))).stdout);

// The first exchange, and the first of a new shape, talk to worker 0 before any data moves.
test.concurrent.for([
  ['kill', '1', 'eager', [0]],
  ['kill', '1', 'jit', [0]],
  ['kill', '1', 'first', [0]],
  ['kill', '0', 'eager', [1]],
  ['kill', '0', 'new', [1]],
  ['terminate', '1', 'eager', [0]],
  ['exit', '1', 'eager', [0]],
  ['unplug', '1', 'eager', [0, 1]],
  ['unplug', '1', 'new', [0, 1]],
] as const)(
  '%s of worker %s (%s) gives the survivors an error within 10 s, and leaves them their state',
  async ([grief, victim, mode, survivors], { expect }) => {
    const found = await run(grief, victim, mode);
    expect(found).toMatchObject(survivors.map((rank) => ({ rank, code: 'WORKER_LOST', state: 2 })));
    for (const { rank, message, seconds } of found) {
      expect(message).toMatch(new RegExp(`(another worker|worker ${1 - rank}) has ended`));
      expect(seconds).toBeLessThan(10);
    }
  },
);

test.concurrent.for([
  ['a worker that is only busy is waited for', 'pause', '1'],
  ['a worker may go on alone long after worker 0 has finished', 'finish', '0'],
])('%s', async ([, grief, victim], { expect }) => {
  expect(await run(grief, victim)).toEqual([0, 1].map((rank) => ({ rank, state: 2 })));
});

test.for([0, 1])('init gives up when worker %d waits in vain', async (index) => {
  const source = `process.env.TF_CONFIG = JSON.stringify({
      cluster: { worker: ['127.0.0.1:2222', '127.0.0.1:2223'] },
      task: { type: 'worker', index: ${index} },
    });
    const { distribute } = await import('tapeflow');
    distribute.init({ timeout: 1 });`;
  const result = await finished(startIsolated([process.execPath, '--input-type=module', '--eval', source]));
  expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(/127.0.0.1:2223 start within 1 s/) });
});

test('workers that ask for different exchanges are told so', async () => {
  const found = await run('differ', '0');
  expect(found.map(({ code }) => code).sort()).toEqual(['OUT_OF_STEP', 'WORKER_LOST']);
  expect(found.find(({ code }) => code === 'OUT_OF_STEP').message).toMatch(/(?=.*float32\[2\])(?=.*int32\[2\])/);
});
