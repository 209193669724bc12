import { Rng, grad, nn, raw, stack, tensor, unstack, vmap } from 'tapeflow';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { expectClose, expectNoLeak } from '../support/checks.js';

const EXAMPLES = 3;
const rng = new Rng(0);
const normal = (shape) => rng.normal(shape, { dtype: 'float64' });

beforeEach(() => void vi.spyOn(process, 'emitWarning'));
afterEach(() => {
  expect(process.emitWarning, 'vmap looped').not.toHaveBeenCalled();
  vi.restoreAllMocks();
});

/** Compares vmap with a loop, for the value and the gradients, with every choice of mapped arguments. */
function expectBatched(f, ...shapes) {
  const argnums = shapes.map((_, index) => index);
  const gradients = grad(
    (...xs: any[]) =>
      f(...xs)
        .sin()
        .sum(),
    { argnums },
  ) as any;
  const all = (...xs) => [f(...xs), ...gradients(...xs)];
  for (let choice = 1; choice < 2 ** shapes.length; choice++) {
    expectNoLeak(() => {
      const inAxes = argnums.map((index) => ((choice >> index) & 1 ? 0 : null));
      const xs = shapes.map((shape, index) => normal(inAxes[index] === 0 ? [EXAMPLES, ...shape] : shape));
      const looped = Array.from({ length: EXAMPLES }, (_, example) =>
        all(...xs.map((x, index) => (inAxes[index] === 0 ? unstack(x)[example] : x))),
      );
      const expected = looped[0].map((_, output) => stack(looped.map((outputs) => outputs[output])));
      const batched = vmap(all, { inAxes })(...xs);
      expect(batched.map(({ shape }) => shape)).toEqual(expected.map(({ shape }) => shape));
      expectClose(batched, expected, 1e-10);
    });
  }
}

test.each([{}, { stride: 2, padding: 'same' }, { dilation: 2, padding: [1, [0, 2]] }, { groups: 2 }, { groups: 4 }])(
  'conv2d with %j',
  (options: any) =>
    expectBatched((x, w) => nn.conv2d(x, w, options), [2, 5, 4, 4], [3, 2, 4 / (options.groups ?? 1), 4]),
);

test('the other convolutions', () => {
  expectBatched((x, w) => nn.conv1d(x, w, { stride: 2 }), [2, 6, 1], [3, 1, 2]);
  expectBatched((x, w) => nn.conv3d(x, w, { padding: 'same' }), [1, 3, 2, 3, 2], [2, 2, 2, 2, 3]);
  expectBatched((x, w) => nn.depthwiseConv2d(x, w), [2, 4, 4, 2], [2, 3, 2, 3]);
  expectBatched((x, w) => nn.convTranspose2d(x, w, { stride: 2 }), [2, 2, 3, 3], [3, 3, 2, 3]);
  const grouped = (input, filter) => raw.Conv2D({ input, filter, strides: [1, 1, 1, 1], padding: 'SAME' });
  expectBatched(grouped, [1, 3, 3, 4], [2, 2, 2, 6]);
});

test.each(['maxPool2d', 'avgPool2d'])('%s', (name) => {
  expectBatched((x) => nn[name](x), [2, 4, 5, 2]);
  expectBatched((x) => nn[name](x, { size: 3, stride: 2, padding: 'same' }), [2, 4, 5, 2]);
});

test('biases and cross-entropies', () => {
  expectBatched((value, bias) => raw.BiasAdd({ value, bias }), [2, 4, 3], [3]);
  expectBatched((value, bias) => raw.BiasAdd({ value, bias, data_format: 'NCHW' }), [2, 4, 3], [4]);
  expectBatched(
    (features) => raw.SparseSoftmaxCrossEntropyWithLogits({ features, labels: tensor(Int32Array.of(2, 0)) })[0],
    [2, 3],
  );
  expectBatched((features, labels) => raw.SoftmaxCrossEntropyWithLogits({ features, labels })[0], [2, 3], [3]);
});
