import { Rng, cast, grad, jit, nn, ones, raw, stack, tensor, vjp, vmap, zeros } from 'tapeflow';
import { checkGradients } from 'tapeflow/testing';
import { describe, expect, test } from 'vitest';
import { expectClose, expectError } from '../support/checks.js';
import { runFile, runSnippet } from '../support/child.js';

const rng = new Rng(0);
const normal = (shape) => rng.normal(shape, { dtype: 'float64' });
const signal = (values) => tensor(values, { shape: [1, values.length, 1] });
const taps = (values) => tensor(values, { shape: [values.length, 1, 1] });

test.each(['0', '1'])(
  'raw convolutions and poolings agree with plain loops with TF_ENABLE_ONEDNN_OPTS=%s',
  async (setting) => {
    const env = { TF_ENABLE_ONEDNN_OPTS: setting };
    const { status, stdout, stderr } = await runFile('test/nn/window-loops-child.ts', { args: ['400', '1'], env });
    expect(status, stderr).toBe(0);
    expect(stdout).toBe('');
  },
);

test('the windows over a volume start at its corner, however far apart they are', () => {
  const input = tensor([1, 2, 3, 4, 5, 6], { shape: [1, 1, 1, 6, 1] });
  const [size, attrs] = [[1, 1, 1, 1, 1], { strides: [1, 1, 1, 3, 1], padding: 'SAME' }];
  expectClose(raw.ExtractVolumePatches({ input, ksizes: size, ...attrs }), [1, 4]);
  expectClose(raw.MaxPool3D({ input, ksize: size, ...attrs }), [1, 4]);
  expectClose(raw.Conv3D({ input, filter: ones(size), ...attrs }), [1, 4]);
});

test('ops that take sizes as inputs take them with channels first too', () => {
  const input = tensor([1, 2, 4, 3], { shape: [1, 2, 1, 2] });
  const attrs = { ksize: [1, 1, 1, 2], strides: [1, 1, 1, 2], padding: 'VALID', data_format: 'NCHW' };
  const pooled = raw.MaxPoolV2({ input, ...attrs });
  expectClose(pooled, [2, 4]);
  expectClose(raw.AvgPoolGrad({ orig_input_shape: input.shape, grad: pooled, ...attrs }), [1, 1, 2, 2]);
  expectError(() => raw.MaxPoolV2({ input: zeros([2, 2]), ...attrs }), 'SHAPE', /input must have rank 4/);
});

describe('convolutions', () => {
  test.each([
    [{}, [21, 32, 43]],
    [{ padding: 'same' }, [21, 32, 43, 4]],
    [{ stride: 2 }, [21, 43]],
    [{ dilation: 2 }, [31, 42]],
    [{ padding: [[2, 0]], stride: 3 }, [0, 32]],
  ])('conv1d with %j', (options: any, expected) => {
    expectClose(nn.conv1d(signal([1, 2, 3, 4]), taps([1, 10]), options), expected);
  });

  test('groups and depthwise filters keep channels apart', () => {
    const x = tensor([1, 2, 3, 4], { shape: [1, 1, 1, 4] });
    expectClose(nn.conv2d(x, tensor([1, 10, 100, 1000], { shape: [1, 1, 2, 2] }), { groups: 2 }), [201, 4030]);
    const filter = tensor([1, -1, 2, -2, 3, -3, 4, -4], { shape: [1, 1, 4, 2] });
    expectClose(nn.depthwiseConv2d(x, filter), [1, -1, 4, -4, 9, -9, 16, -16]);
  });

  test('convTranspose2d is the gradient of conv2d', () => {
    const [x, filter, y] = [normal([1, 6, 6, 4]), normal([3, 3, 2, 6]), normal([1, 3, 3, 6])];
    const options = { stride: 2, padding: 1, groups: 2 };
    const expected = grad((given: any) => nn.conv2d(given, filter, options).mul(y).sum())(x);
    expectClose(nn.convTranspose2d(y, filter, { ...options, outputPadding: 1 }), expected);
  });

  test('raw ops take dilations and groups that their kernels refuse', () => {
    const [input, filter] = [normal([1, 4, 4, 2]), normal([2, 2, 2, 1])];
    const attrs = { strides: [1, 1, 1, 1], padding: 'VALID', dilations: [1, 2, 2, 1] };
    const grouped = raw.Conv2D({ input, filter: filter.reshape([2, 2, 1, 2]), ...attrs });
    expectClose(raw.DepthwiseConv2dNative({ input, filter, ...attrs }), grouped);
    const toInput = (out_backprop) =>
      raw.Conv2DBackpropInput({ input_sizes: input.shape, filter, out_backprop, ...attrs });
    const y = normal([1, 2, 2, 1]);
    expectClose(
      toInput(y).mul(input).sum(),
      raw
        .Conv2D({ input, filter, ...attrs })
        .mul(y)
        .sum(),
    );
    expect(() => toInput(y.reshape([1, 4, 1, 1]))).toThrow(/out_backprop must have shape \[1, 2, 2, 1\]/);
  });

  test('a single column of windows with a stride reads every row', () => {
    const x = tensor([1, 2, 3, 4, 5, 6], { shape: [1, 3, 2, 1] });
    const filter = tensor([1, 10, 100, 1000], { shape: [2, 2, 1, 1] });
    expectClose(
      nn.conv2d(x, filter, {
        stride: [1, 2],
        padding: [
          [0, 1],
          [1, 0],
        ],
      }),
      [3010, 5030, 50],
    );
  });

  test('windows may lie wholly in the padding', () => {
    const f = (x) =>
      nn.conv2d(x, ones([3, 1, 1, 1]), {
        stride: [1, 2],
        padding: [
          [2, 2],
          [1, 1],
        ],
      });
    for (const run of [f, jit(f, { compiler: 'graph' })]) expectClose(run(ones([3, 3, 1, 1])), zeros([3, 5, 2, 1]));
  });

  test('a bfloat16 volume may be thinner than its window', () => {
    const options = { dtype: 'bfloat16' } as const;
    const f = (filter) => nn.conv3d(ones([2, 2, 2, 1, 2], options), filter, { padding: 'same' }).sum();
    const [x, filter] = [ones([2, 2, 2, 1, 2]), ones([3, 2, 1, 2, 5])];
    const expected = grad((given: any) => nn.conv3d(x, given, { padding: 'same' }).sum())(filter);
    expectClose(cast(grad(f)(cast(filter, 'bfloat16')), 'float32'), expected);
  });

  test('a strided 1 x 1 filter over few channels gets its gradient from oneDNN on AVX2', async () => {
    const snippet = `
      import { grad, nn, ones } from 'tapeflow';
      const f = (filter) => nn.conv2d(ones([2, 9, 16, 2]), filter, { stride: [3, 2] }).sum();
      console.log([...new Set(grad(f)(ones([1, 1, 2, 5])).data())].join());
    `;
    const { stdout, stderr } = await runSnippet(snippet, {
      env: { TF_ENABLE_ONEDNN_OPTS: '1', ONEDNN_MAX_CPU_ISA: 'AVX2' },
    });
    expect(stdout.trim(), stderr).toBe(String(2 * 3 * 8));
  });

  test('refuse what does not fit', () => {
    const [x, filter] = [zeros([1, 2, 2, 3]), zeros([1, 1, 3, 4])];
    expectError(() => nn.conv2d(zeros([2, 2, 3]), filter), 'SHAPE', /missing batch or channel axis/);
    expectError(() => nn.conv2d(x, zeros([1, 1, 2, 4])), 'SHAPE', /3 channels, but the filter takes 2/);
    expectError(() => nn.conv2d(x, zeros([3, 3, 3, 4])), 'SHAPE', /the window spans 3 x 3/);
    expectError(() => nn.conv2d(x, filter, { stride: 0 }), 'ARGUMENT', /stride/);
    expectError(() => nn.conv2d(x, filter, { padding: 'SAME' as any }), 'ARGUMENT', /'same'/);
    expectError(() => nn.conv2d(x, filter, { groups: 3 }), 'SHAPE', /3 groups/);
  });

  test.each([false, true])('dilated, grouped and depthwise ones differentiate with oneDNN %s', async (oneDNN) => {
    const { status, stderr } = await runSnippet(`
      import { Rng, configure, nn, raw } from 'tapeflow';
      import { checkGradients } from 'tapeflow/testing';
      configure({ oneDNN: ${oneDNN} });
      const rng = new Rng(0);
      const attrs = { strides: [1, 1, 1, 1], padding: 'SAME' };
      const dilations = [1, 2, 2, 1];
      const kinds = [
        [[2, 2, 2, 4], (x, w) => nn.conv2d(x, w, { groups: 2, dilation: 2, stride: [1, 2] })],
        [[2, 2, 4, 2], (x, w) => nn.depthwiseConv2d(x, w, { dilation: 2 })],
        [[2, 2, 4, 2], (input, filter) => raw.Conv2D({ input, filter, ...attrs, dilations })],
        [[2, 2, 2, 4], (input, filter) => raw.Conv2D({ input, filter, ...attrs })],
        [[2, 2, 2, 4], (input, filter) => raw.Conv2D({ input, filter, ...attrs, dilations })],
        [[2, 2, 4, 2], (input, filter) => raw.DepthwiseConv2dNative({ input, filter, ...attrs })],
        [[2, 2, 4, 2], (input, filter) => raw.DepthwiseConv2dNative({ input, filter, ...attrs, dilations })],
      ];
      for (const dtype of ['float32', 'float64']) {
        for (const [shape, f] of kinds) {
          checkGradients(f, [rng.normal([1, 4, 3, 4], { dtype }), rng.normal(shape, { dtype })], { order: 2, modes: ['reverse'] });
        }
      }
    `);
    expect(status, stderr).toBe(0);
  });
});

describe('pooling', () => {
  test('leaves the padding out', () => {
    const options = { size: 3, stride: 2, padding: 1 };
    expectClose(nn.maxPool1d(signal([-1, -2, -6, -4]), options), [-1, -2]);
    expectClose(nn.avgPool1d(signal([-1, -2, -6, -4]), options), [-1.5, -4]);
  });

  test('gives the gradient at a tie to the first element', () => {
    expectClose(grad((x: any) => nn.maxPool2d(x).sum())(ones([1, 2, 2, 1])), [1, 0, 0, 0]);
    expectClose(grad((x: any) => nn.maxPool3d(x).sum())(ones([1, 2, 2, 2, 1])), [1, 0, 0, 0, 0, 0, 0, 0]);
  });

  test('a large image in 2 x 2 tiles gets the gradient of the kernel, ties included, to second order', () => {
    const x = cast(rng.integers([2, 64, 64, 16], { max: 3 }), 'float32');
    const [dy, v] = [rng.normal([2, 32, 32, 16]), rng.normal(x.shape)];
    const attrs = { ksize: [1, 2, 2, 1], strides: [1, 2, 2, 1], padding: 'VALID' };
    const byKernel = (seed) => raw.MaxPoolGrad({ orig_input: x, orig_output: nn.maxPool2d(x), grad: seed, ...attrs });
    const byRule = (seed) => vjp((given) => nn.maxPool2d(given), x)[1](seed);
    const distance = (a, b) => a.sub(b).abs().max().item();
    expect(distance(byRule(dy), byKernel(dy))).toBe(0);
    expect(distance(jit(byRule, { compiler: 'graph' })(dy), byKernel(dy))).toBe(0);
    expect(distance(vmap(byRule)(stack([dy, dy])), byKernel(dy))).toBe(0);
    expect(distance(vjp(byRule, dy)[1](v), vjp(byKernel, dy)[1](v))).toBe(0);
  });

  test.each([
    ['maxPool3d', 'MaxPool3D'],
    ['avgPool3d', 'AvgPool3D'],
  ])('%s agrees with %s, and takes float64', (name, op) => {
    const x = normal([2, 3, 4, 3, 2]);
    const f = (given) => nn[name](given, { size: [2, 3, 2], stride: [2, 1, 2], padding: 'same' });
    const attrs = { ksize: [1, 2, 3, 2, 1], strides: [1, 2, 1, 2, 1], padding: 'SAME' };
    expectClose(f(x), raw[op]({ input: cast(x, 'float32'), ...attrs }));
    checkGradients(f, [x], { order: 2 });
    expect(f(zeros([0, 3, 4, 3, 2])).shape).toEqual([0, 2, 4, 2, 2]);
  });

  test('refuses a window that holds only padding', () => {
    expectError(() => nn.maxPool2d(zeros([1, 4, 4, 1]), { padding: 2 }), 'ARGUMENT', /less than the size/);
  });
});

test("localResponseNorm agrees with the engine's kernel, at any rank and in float64", () => {
  const x = normal([2, 5]);
  const constants = { bias: 2, alpha: 0.5, beta: 0.75 };
  const f = (given) => nn.localResponseNorm(given, { radius: 1, ...constants });
  expectClose(f(x), raw.LRN({ input: cast(x, 'float32').reshape([1, 1, 2, 5]), depth_radius: 1, ...constants }));
  checkGradients(f, [x], { order: 2 });
  expectClose(nn.localResponseNorm(tensor([3, 4]), { radius: 1e9, bias: 0 }), [0.6, 0.8]);
  expectError(() => nn.localResponseNorm(x, { radius: -1 }), 'ARGUMENT', /radius/);
});
