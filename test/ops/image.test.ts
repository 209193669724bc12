import { Rng, arange, cast, grad, image, jit, stack, tensor, unstack, vmap, zeros } from 'tapeflow';
import { checkGradients } from 'tapeflow/testing';
import { describe, expect, test } from 'vitest';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';

const rng = new Rng(0);
const noise = (shape, dtype: any = 'float32') => rng.uniform(shape, { dtype });
/** An image with one channel. */
const picture = (rows, dtype: any = 'float32') => tensor(rows, { dtype }).expandDims({ axis: -1 });
const rowsOf = (x) => x.squeeze({ axis: -1 }).toArray();
const SIX = [
  [1, 2, 3],
  [4, 5, 6],
];
const FILTERED = ['bilinear', 'bicubic', 'area', 'lanczos3', 'lanczos5'] as const;

describe('resize', () => {
  test('puts pixel centres at halves, unless the corners are aligned', () => {
    expectClose(image.resize(picture([[0, 4]]), [1, 4]), [0, 1, 3, 4]);
    expectClose(image.resize(picture([[0, 3]]), [1, 4], { alignCorners: true }), [0, 1, 2, 3]);
  });

  test('shrinks by a mean, and by a widened filter', () => {
    expectClose(image.resize(picture([[0, 3, 9]]), [1, 2], { method: 'area' }), [1, 7]);
    const spike = picture([[7, 0, 0, 0]]);
    expectClose(image.resize(spike, [1, 2]), [3.5, 0]);
    expectClose(image.resize(spike, [1, 2], { antialias: true }), [3, 0]);
  });

  test('interpolates a parabola exactly with the cubic filter', () => {
    const resized = image.resize(picture([[0, 1, 4, 9, 16, 25]]), [1, 12], { method: 'bicubic' });
    expectClose(
      rowsOf(resized)[0].slice(4, 8),
      [1.75, 2.25, 2.75, 3.25].map((x) => x * x),
    );
  });

  test('copies the nearest pixel in any real dtype, also where a centre is on a border', () => {
    const labels = picture([[2n ** 60n + 1n, 5n]], 'int64');
    expect(rowsOf(image.resize(labels, [1, 3], { method: 'nearest' }))).toEqual([[2n ** 60n + 1n, 5n, 5n]]);
    expect(image.resize(arange(26).reshape([1, 26, 1]), [1, 11], { method: 'nearest' }).data()[5]).toBe(13);
  });

  test.each(FILTERED)('%s keeps the dtype and the leading axes, and has two right orders', (method) => {
    const x = noise([2, 1, 3, 5, 2], 'float64');
    const f = (images) => image.resize(images, [5, 2], { method, antialias: method !== 'area' });
    for (const dtype of ['float16', 'float32', 'float64'] as const) {
      expect(f(cast(x, dtype))).toMatchObject({ dtype, shape: [2, 1, 5, 2, 2] });
    }
    expectClose(f(x), f(cast(x, 'float32')));
    checkGradients((images) => f(images).sin(), [x], { order: 2 });
    expect(f(zeros([0, 3, 3, 1])).shape).toEqual([0, 5, 2, 1]);
  });

  test('refuses what it cannot do', () => {
    const x = picture(SIX);
    expectError(() => image.resize(tensor(SIX), 2), 'SHAPE', /resize: .*missing channel axis/);
    expectError(() => image.resize(picture(SIX, 'uint8'), 2), 'DTYPE', /cast/);
    expectError(() => image.resize(x, [0, 2]), 'ARGUMENT', /size must be a whole number/);
    expectError(() => image.resize(x, 100_000), 'ARGUMENT', /past the limit/);
    expectError(() => image.resize(zeros([0, 2, 1]), 2), 'SHAPE', /no pixels/);
    expectError(() => image.resize(x, 2, { method: 'cubic' as any }), 'ARGUMENT', /'bicubic'/);
    expectError(() => image.resize(x, 2, { method: 'area', alignCorners: true }), 'ARGUMENT', /alignCorners/);
  });
});

describe('moving pixels', () => {
  test('flips and quarter turns', () => {
    const x = picture(SIX, 'uint8');
    expectClose(image.flipLeftRight(x), [3, 2, 1, 6, 5, 4]);
    expectClose(image.flipUpDown(x), [4, 5, 6, 1, 2, 3]);
    const turned = (turns) => JSON.stringify(rowsOf(image.rot90(x, { turns })));
    expect([1, 2, -1, 4].map(turned)).toEqual([
      '[[3,6],[2,5],[1,4]]',
      '[[6,5,4],[3,2,1]]',
      '[[4,1],[5,2],[6,3]]',
      '[[1,2,3],[4,5,6]]',
    ]);
    expectError(() => image.rot90(x, { turns: 0.5 }), 'ARGUMENT', /whole number/);
  });

  test('crop', () => {
    expectClose(image.crop(picture(SIX), [2, 1]), [2, 5]);
    expectClose(image.crop(picture(SIX), [1, 2], { top: 1, left: 1 }), [5, 6]);
    expectError(() => image.crop(picture(SIX), 3), 'SHAPE', /3 x 3 pixels .* do not fit/);
    expectError(() => image.crop(picture(SIX), 1, { left: -1 }), 'ARGUMENT', /left/);
  });

  test('extractPatches', () => {
    const patches = image.extractPatches(picture(SIX), { size: 2, padding: 'same' });
    expect(patches.shape).toEqual([1, 2, 4]);
    expectClose(patches, [1, 2, 4, 5, 3, 0, 6, 0]);
    expectClose(image.extractPatches(picture(SIX), { size: [1, 2], dilation: 2 }), [1, 3, 4, 6]);
    const overlapping = (x) => image.extractPatches(x, { size: 2, stride: 1 }).sum();
    expectClose(grad(overlapping)(picture(SIX)), [1, 2, 1, 1, 2, 1]);
    expectError(() => image.extractPatches(picture(SIX), { size: 3 }), 'SHAPE', /the window spans 3 x 3/);
  });
});

describe('colours', () => {
  test('convert, with a hue that goes round', () => {
    expectClose(image.rgbToHsv(tensor([0, 0.5, 1])), [7 / 12, 1, 1]);
    expectClose(
      image.hsvToRgb(
        tensor([
          [19 / 12, 1, 1],
          [-5 / 12, 1, 1],
        ]),
      ),
      [0, 0.5, 1, 0, 0.5, 1],
    );
    expectClose(
      image.rgbToGrayscale(
        tensor([
          [1, 1, 1],
          [1, 0, 0],
        ]),
      ),
      [1, 0.299],
    );
    expectError(() => image.rgbToHsv(zeros([2, 2, 4])), 'SHAPE', /3 channels/);
  });

  test('a round trip has the gradient of the identity, at pure colours too', () => {
    const weights = tensor([1, 2, 3], { dtype: 'float64' });
    const gradient = grad((x: any) => image.hsvToRgb(image.rgbToHsv(x)).mul(weights).sum());
    for (const pixel of [
      [0.2, 0.9, 0.4],
      [1, 0, 0],
      [1, 1, 0],
      [0, 1, 1],
      [0, 0, 1],
      [1, 0, 1],
    ]) {
      expectClose(gradient(tensor(pixel, { dtype: 'float64' })), weights);
    }
  });
});

describe('cropAndResize', () => {
  test('samples boxes, with a fill outside', () => {
    const boxes = tensor([
      [0, 0, 1, 1],
      [0.5, 0.25, 0.5, 2],
    ]);
    expectClose(image.cropAndResize(picture(SIX), boxes, 2, { fill: -1 }), [1, 3, 4, 6, 3, -1, 3, -1]);
    const two = stack([picture(SIX), picture(SIX).neg()]);
    expectClose(image.cropAndResize(two, boxes, 1), [3.5, 0]);
    expectClose(image.cropAndResize(two, boxes, 1, { indices: [1, 0] }), [-3.5, 0]);
    expect(image.cropAndResize(two, zeros([0, 4]), 2, { indices: [] }).shape).toEqual([0, 2, 2, 1]);
  });

  test('gives the boxes a gradient, also on the edges of the image', () => {
    const total = (boxes) => image.cropAndResize(picture(SIX), boxes, 2).sum();
    expectClose(grad(total)(tensor([[0, 0, 1, 1]])), [6, 4, 6, 4]);
  });

  test('refuses bad boxes, and survives huge ones', () => {
    const run = (box, options?) => image.cropAndResize(picture(SIX), tensor([box]), 2, options);
    expectClose(run([-3e38, -3e38, 3e38, 3e38]), [0, 0, 0, 0]);
    expectError(() => run([0, 0, NaN, 1]), 'INVALID_ARGUMENT', /finite/);
    expectError(() => run([0, 0, 1]), 'SHAPE', /\[count, 4\]/);
    expectError(() => run([0, 0, 1, 1], { indices: tensor([2n ** 32n]) }), 'OUT_OF_RANGE', /box_index/);
    expectError(() => image.cropAndResize(zeros([3, 2, 2, 1]), zeros([2, 4]), 2), 'SHAPE', /indices/);
  });
});

describe('warps', () => {
  const shift = (by) =>
    tensor([
      [1, 0, by],
      [0, 1, 0],
    ]);

  test.each([
    [9, [3, 9, 9]],
    ['edge', [3, 3, 3]],
    ['reflect', [3, 3, 2]],
  ])('fill %s', (fill: any, row) => expectClose(image.transform(picture([SIX[0]]), shift(2), { fill }), row));

  test('a projective matrix counts up to a factor, and each image may have its own', () => {
    const matrix = tensor([
      [2, 0, 0],
      [0, 2, 0],
      [2, 0, 2],
    ]);
    expectClose(image.transform(picture([[0, 6]]), matrix, { size: [1, 3] }), [0, 3, 4]);
    const row = picture([SIX[0]]);
    expectClose(image.transform(stack([row, row]), stack([shift(1), shift(-1)])), [2, 3, 0, 0, 1, 2]);
    expectError(() => image.transform(row, stack([shift(1), shift(1)])), 'SHAPE', /one for each image/);
    expectError(() => image.transform(row, zeros([8])), 'SHAPE', /\[\.\.\., 2, 3\]/);
  });

  test('a rotation by a right angle is rot90', () => {
    expectClose(image.rotate(picture(SIX), Math.PI / 2, { size: [3, 2] }), image.rot90(picture(SIX)), 1e-5);
    expectError(() => image.rotate(picture(SIX), NaN), 'ARGUMENT', /angle/);
  });

  test('the gradient of a half-pixel shift', () => {
    const total = (x, matrix) => image.transform(x, matrix, { size: [1, 2] }).sum();
    const [ofImage, ofMatrix] = grad(total, { argnums: [0, 1] })(
      picture([
        [1, 2, 4],
        [1, 2, 4],
      ]),
      shift(0.5),
    );
    expectClose(ofImage, [0.5, 1, 0.5, 0, 0, 0]);
    expectClose(ofMatrix, [2, 0, 3, 0, 0, 0]);
  });

  test.each([0, 'edge', 'reflect'] as const)('matrices that are not finite do no harm with fill %s', (fill) => {
    for (const by of [NaN, Infinity, -3e38]) {
      for (const method of ['bilinear', 'nearest'] as const) {
        const total = (x, matrix) => image.transform(x, matrix, { fill, method }).sum();
        expect(grad(total)(picture(SIX), shift(by)).shape).toEqual([2, 3, 1]);
      }
    }
  });
});

test.each(
  Object.entries({
    resize: (x) => image.resize(x, [3, 6], { method: 'bicubic' }),
    rotate: (x) => image.rotate(x, x.mean(), { fill: 'edge' }),
    cropAndResize: (x) => image.cropAndResize(x, tensor([[0.1, 0.2, 0.9, 0.7]]), 3),
    patches: (x) => image.extractPatches(image.rot90(image.crop(x, 3)), { size: 2 }),
    colours: (x) => image.rgbToGrayscale(image.hsvToRgb(x)),
  }),
)('the gradient of %s is the same under jit and vmap, and leaks nothing', (_, f) => {
  const gradient = grad((x: any) => f(x).square().sum());
  expectNoLeak(() => {
    const xs = noise([2, 4, 5, 3]);
    const expected = unstack(xs).map((x) => gradient(x));
    const compiled = jit(gradient);
    expectClose(
      unstack(xs).map((x) => compiled(x)),
      expected,
      1e-4,
    );
    expectClose(vmap(gradient)(xs), expected, 1e-4);
    compiled.dispose();
  });
});
