import { describe, expect, test, vi } from 'vitest';
import { expectClose } from '../../support/checks.js';
import { runFile } from '../../support/child.js';
import { beside, launch, onTwoHosts, reports } from './namespace.js';

vi.setConfig({ testTimeout: 300_000 });

test.for([2, 3])('%d workers exchange tensors', async (size) => {
  const { status, stdout, stderr } = await launch(['--workers', String(size), beside('exchanges.ts')]);
  expect({ status, stderr }, stdout).toEqual({ status: 0, stderr: '' });
  expect(reports(stdout)).toEqual(Array.from({ length: size }, (_, rank) => ({ rank, size, passed: 13 })));
});

describe('training on shards matches one worker on the whole batch', () => {
  let alone: ReturnType<typeof runFile> | undefined;

  test.for([
    ['2 workers', 2, () => launch(['--workers', '2', beside('train.ts')])],
    ['4 workers', 4, () => launch(['--workers', '4', beside('train.ts')])],
    // Workers must talk to each other directly, whatever proxy is set. Nothing listens at this one, in their namespace.
    [
      '2 hosts',
      2,
      () =>
        onTwoHosts('train.ts', [], { env: { http_proxy: 'http://127.0.0.1:1', https_proxy: 'http://127.0.0.1:1' } }),
    ],
  ] as const)('with %s', async ([, size, run]) => {
    const [{ eager }] = reports(
      (await (alone ??= runFile(beside('train.ts'), { env: { TF_CONFIG: undefined } }))).stdout,
    );
    expect(eager.end).not.toEqual(eager.start);
    const { status, stdout, stderr } = await run();
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    const workers = reports(stdout);
    expect(workers).toHaveLength(size);
    expectClose([workers[0].eager, workers[0].jitted], [eager, eager], 1e-9);
    for (const worker of workers) expect({ ...worker, rank: 0 }).toEqual(workers[0]);
  });
});
