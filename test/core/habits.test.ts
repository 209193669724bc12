// Calls that are right in another library. Each must throw, and say what to write here.
import { expect, test } from 'vitest';
import { Adam, checkpoint, jit, max, moveAxis, nn, ones, tensor } from 'tapeflow';
import { inTemporaryFolder } from '../support/child.js';

const x = ones([2, 3]);
const labels = tensor([0, 1], { dtype: 'int32' });
const linear = new nn.Linear(3, 2);

test.each([
  ['train(false)', () => linear.train(false), /false is one argument too many; call train\(\) or eval\(\)/],
  ['a mode for Dropout', () => new nn.Dropout(0.5).call(x, { training: false }), /^Dropout: .*eval\(\)/],
  ['a mode for BatchNorm', () => new nn.BatchNorm(3).call(x, false), /^BatchNorm: .*eval\(\)/],
  ['a mode for Sequential', () => new nn.Sequential([linear]).call(x, { training: false }), /^Sequential: .*eval\(\)/],
  ['flatten(1)', () => x.flatten(1), /^flatten: 1 is one argument too many/],
  ['round(2)', () => x.round(2), /^round: 2 is one argument too many/],
  ['options after a loss', () => nn.crossEntropy({ logits: x, labels }, { smoothing: 0.1 }), /in one object/],
  ['options after huber', () => nn.huber({ predictions: x, targets: x }, { delta: 2 }), /in one object/],
  ['a loss by position', () => nn.crossEntropy(x, labels), /such as \{ logits, labels.* got Tensor [^\n]*$/],
  ['max of two', () => max(x, x), /expected options such as \{ axis/],
  ['a dtype for to()', () => x.to('float64'), /cast\(\) changes a dtype/],
  ['step()', () => new Adam(linear).step(), /it takes the gradients/],
  ['step(closure)', () => new Adam(linear).step(() => x), /it takes the gradients/],
])('%s', (_, mistake, message) => {
  expect(mistake).toThrow(message);
});

test('the parameters are refused as their own gradients, and stay as they were', () => {
  const before = linear.weight.toArray();
  expect(() => new Adam(linear).step(linear)).toThrow(/the parameters themselves/);
  expect(linear.weight.toArray()).toEqual(before);
});

test('the advice for channels that come first works', () => {
  const [layer, images] = [new nn.Conv2d(3, 8, { size: 1 }), ones([1, 3, 5, 5])];
  expect(() => layer.call(images)).toThrow('moveAxis(x, 1, -1)');
  expect(layer.call(moveAxis(images, 1, -1)).shape).toEqual([1, 5, 5, 8]);
});

test('a tensor that leaked from jit is explained', () => {
  let leaked;
  jit((input) => (leaked = input.neg()))(x);
  expect(() => leaked.add(1)).toThrow(/jitted function that made it/);
});

test('checkpoint.save makes no directory with the name of a file format', () =>
  inTemporaryFolder(async (folder) => {
    await expect(checkpoint.save(`${folder}/model.safetensors`, linear)).rejects.toThrow(/checkpoint\.write/);
  }));
