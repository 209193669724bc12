import { cases, data, type Draw } from '../record.js';

function drawResize(d: Draw) {
  const [batch, channels, size] = [d.size(2), d.int(1, 2), d.ints(2, 1, 5)];
  return { images: [batch, ...d.ints(2, 1, 4), channels], resized: [batch, ...size, channels], size };
}

const alignment = (d: Draw) => d.pick({}, { align_corners: true }, { half_pixel_centers: true });

/** Sample points stay clear of pixel centres and borders, where the kernels have kinks. */
function placement(d: Draw) {
  const kernel_type = d.pick(
    'lanczos1',
    'lanczos3',
    'lanczos5',
    'gaussian',
    'box',
    'triangle',
    'keyscubic',
    'mitchellcubic',
  );
  const scales = d.ints(2, 0, 1).map((grows) => (grows ? 2 : 0.5));
  return {
    scale: data(scales, [2], 'float32'),
    translation: d.as('float32').between([2], 0.09, 0.16),
    kernel_type,
    antialias: d.bool(),
  };
}

export default [
  ...['ResizeBilinear ResizeBicubic', 'ResizeNearestNeighbor'].flatMap((ops) =>
    cases(
      ops,
      (d) => {
        const { images, size } = drawResize(d);
        return { images: d.real(images), size, ...alignment(d) };
      },
      { coarse: ops !== 'ResizeNearestNeighbor' },
    ),
  ),
  cases(
    'ResizeArea',
    (d) => {
      const { images, size } = drawResize(d);
      return { images: d.real(images), size, align_corners: d.bool() };
    },
    { coarse: true },
  ),
  cases(
    'ResizeBilinearGrad ResizeBicubicGrad',
    (d) => {
      const { images, resized } = drawResize(d);
      return { grads: d.as('float32').real(resized), original_image: d.real(images), ...alignment(d) };
    },
    { dtypes: ['float32'] },
  ),
  cases('ResizeNearestNeighborGrad', (d) => {
    const { images, resized } = drawResize(d);
    return { grads: d.real(resized), size: images.slice(1, 3), ...alignment(d) };
  }),
  cases(
    'ScaleAndTranslate',
    (d) => {
      const { images, size } = drawResize(d);
      return { images: d.real(images), size, ...placement(d) };
    },
    { coarse: true },
  ),
  cases('ScaleAndTranslateGrad', (d) => {
    const { images, resized } = drawResize(d);
    return { grads: d.real(resized), original_image: d.real(images), ...placement(d) };
  }),
];
