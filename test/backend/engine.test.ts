import { EngineError, TapeflowError, devices, raw, tensor, zeros } from 'tapeflow';
import { expect, test } from 'vitest';
import { engineInfo } from '../../src/backend/engine.js';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';
import { runSnippet } from '../support/child.js';

test('uses the driver that TAPEFLOW_FFI names', () => {
  expect(engineInfo()).toMatchObject({
    driver: process.env.TAPEFLOW_FFI || 'koffi',
    version: expect.stringMatching(/^2\.\d+/),
  });
  expect(devices()).toContain('CPU:0');
});

test('importing prints nothing, and needs no engine', async () => {
  const result = await runSnippet(`import 'tapeflow';`, {
    env: { TAPEFLOW_LIBTENSORFLOW: '/nowhere/libtensorflow.so' },
  });
  expect(result).toMatchObject({ status: 0, stdout: '', stderr: '' });
});

test('a status becomes a typed error with the op and its operands, and the op then works again', () => {
  const invert = (data) => raw.MatrixInverse({ input: tensor(data) });
  expectNoLeak(() =>
    expectError(() => invert([[0]]), 'INVALID_ARGUMENT', /^MatrixInverse: .*not invertible.*float32\[1, 1\]/),
  );
  expect(() => invert([[0]])).toThrow(EngineError);
  expect(new EngineError('UNKNOWN', 'a', 'b')).toBeInstanceOf(TapeflowError);
  expectClose(invert([[2]]), [0.5]);
});

test('a kernel that formats numbers in C++ finds its own locale', async () => {
  const result = await runSnippet(`import { raw, tensor } from 'tapeflow';
    try { raw.SparseSoftmaxCrossEntropyWithLogits({ features: tensor([[1, 2]]), labels: [7n] }); } catch (error) { console.log(error.message); }`);
  expect(result).toMatchObject({ status: 0, stdout: expect.stringMatching(/7/), stderr: '' });
});

test('raw takes lists, plain data and every kind of attr', () => {
  expectClose(raw.MatMul({ a: tensor([[1, 2]]), b: [[3, 4]], transpose_a: true }), [3, 4, 6, 8]);
  expectClose(raw.ConcatV2({ values: [tensor([1]), tensor([2, 3])], axis: 0 }), [1, 2, 3]);
  expect(raw.Split({ split_dim: 0, value: zeros([4]), num_split: 2 }).map(({ shape }) => shape)).toEqual([[2], [2]]);
  expect(raw.TopKV2({ input: [1, 3, 2], k: 1 }).map((x) => x.item())).toEqual([3, 1]);
  expect(raw.IdentityN({ input: [tensor(1), tensor('a')] }).map(({ dtype }) => dtype)).toEqual(['float32', 'string']);
  expect(raw.Cast({ x: tensor(1.5), DstT: 'int64' }).item()).toBe(1n);
  expectClose(raw.LeakyRelu({ features: -2, alpha: 0.25 }), -0.5);
  expect(raw.StringJoin({ inputs: ['a', 'b'], separator: 'é' }).item()).toBe('aéb');
  expect(raw.EnsureShape({ input: zeros([2, 3]), shape: [-1, 3] }).shape).toEqual([2, 3]);
  expect(Object.keys(raw).length).toBeGreaterThan(1000);
});

test('raw refuses what the engine would ignore or misread', () => {
  const a = zeros([2, 2]);
  expectError(() => raw.NoSuchOp({}), 'ARGUMENT', /no op of this name/);
  expectError(() => raw.MatMul({ a, b: a, transposeA: true }), 'ARGUMENT', /no input or attr named transposeA/);
  expectError(() => raw.MatMul({ a }), 'ARGUMENT', /b is required/);
  expectError(() => raw.MatMul({ a, b: a, transpose_a: 1 }), 'ARGUMENT', /true or false/);
  expectError(() => raw.MatMul({ a, b: a.cast('float64') }), 'DTYPE', /b must be float32/);
  expectError(() => raw.MatMul(a, a), 'ARGUMENT', /by name/);
  expectError(() => raw.Split({ split_dim: 0, value: a }), 'ARGUMENT', /num_split is required/);
});

test('a resource handle cannot be read', () => {
  const handle = raw.VarHandleOp({ dtype: 'float32', shape: [], shared_name: 'unreadable' });
  expectError(() => handle.data(), 'DTYPE', /private to the engine/);
});

test('more distinct attrs than the cache holds give right results', () => {
  const x = tensor(-1);
  const results = Array.from({ length: 4200 }, (_, alpha) => raw.LeakyRelu({ features: x, alpha }).add(alpha).item());
  expect(new Set(results)).toEqual(new Set([0]));
});
