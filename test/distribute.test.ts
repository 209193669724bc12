// What needs no server. The rest is in extended/cluster.
import { GradientTape, SGD, distribute, gather, tensor, variable } from 'tapeflow';
import { describe, expect, test, vi } from 'vitest';
import { parseClusterSpec } from '../src/distribute/cluster-spec.js';
import { expectClose, expectError, expectNoLeak } from './support/checks.js';

vi.stubEnv('TF_CONFIG', undefined);

describe('TF_CONFIG', () => {
  const parse = (cluster, type = 'worker', index: unknown = 0) =>
    parseClusterSpec(JSON.stringify({ cluster, task: { type, index } }));

  test('ranks the chief first, and leaves out an evaluator', () => {
    const cluster = { worker: ['b:2', '[::1]:3'], evaluator: ['e:9'], chief: ['a.example:1'] };
    expect(parse(cluster, 'worker', 1)).toEqual({ addresses: ['a.example:1', 'b:2', '[::1]:3'], rank: 2 });
    expect(parse(cluster, 'chief').rank).toBe(0);
  });

  test.for([
    [/not JSON/, () => parseClusterSpec("{'cluster': {}}")],
    [/needs a cluster and a task/, () => parseClusterSpec('null')],
    [/must be an array/, () => parse({ worker: 'a:1' })],
    [/host:port/, () => parse({ worker: ['a'] })],
    [/host:port/, () => parse({ worker: ['a:65536'] })],
    [/two workers have the address a:1/, () => parse({ chief: ['a:1'], worker: ['a:1'] })],
    [/not 'ps'/, () => parse({ worker: ['a:1'], ps: ['b:1'] })],
    [/task.index is 1, but cluster.worker lists 1/, () => parse({ worker: ['a:1'] }, 'worker', 1)],
    [/task.index/, () => parse({ worker: ['a:1'] }, 'worker', '0')],
  ] as const)('is refused with %s', ([message, read]) => expectError(read, 'ARGUMENT', message));
});

describe('a lone worker', () => {
  test('gets its own tensors back', () => {
    const group = distribute.init();
    expect([group.rank, group.size, distribute.init()]).toEqual([0, 1, group]);
    const tree = { a: tensor([1, 2]), b: [variable(3)] };
    const exchange = () => [group.allReduce(tree, { op: 'mean' }), group.allGather(tree), group.broadcast(tree)];
    expectClose(exchange(), [1, 2, 3, 1, 2, 3, 1, 2, 3]);
    expect(group.allGather(tree).b[0].shape).toEqual([1]);
    expectNoLeak(exchange);
  });

  test('steps with sparse gradients', () => {
    const table = variable([[1], [2]]);
    const optimizer = new distribute.SyncOptimizer(new SGD([table], { learningRate: 1 }), distribute.init());
    optimizer.learningRate = 0.25;
    const tape = new GradientTape();
    const loss = tape.record(() => gather(table, [1, 1]).sum());
    optimizer.step(tape.gradient(loss, [table]));
    expectClose(table, [1, 1.5]);
  });

  test('is refused what several would be', () => {
    const group = distribute.init();
    expectError(() => group.allReduce({ loss: 1 }), 'ARGUMENT', /wrap it in tensor/);
    expectError(() => group.allReduce(tensor(1n), { op: 'mean' }), 'DTYPE', /mean of int64/);
    expectError(() => group.allGather(tensor('a')), 'DTYPE', /string/);
    expectError(() => group.broadcast(tensor(1), { from: 1 }), 'ARGUMENT', /last rank is 0/);
    expectError(() => new distribute.SyncOptimizer(group, group), 'ARGUMENT', /an optimiser and the group/);
  });
});
