import { cases, mapData, type Draw } from '../record.js';

const convention = 'At a point that lies on a pixel, the slope in its coordinates is towards the next pixel.';

/** Each edge of a box lies a quarter or so past an even pixel, so that no sample is on a pixel or halfway. */
function drawCrops(d: Draw) {
  const image = [d.int(1, 2), ...d.ints(2, 2, 5), d.int(1, 2)];
  const [count, crop_size] = [d.size(3), d.ints(2, 1, 3)];
  const pixels = d.ints(count * 4, -1, 2).map((half) => 2 * half);
  const boxes = mapData(
    d.as('float32').between([count, 4], 0.2, 0.3),
    (offset, at) => (pixels[at] + offset) / (image[1 + (at % 2)] - 1),
  );
  const method = d.pick('bilinear', 'bilinear', 'nearest');
  return { image, crop_size, placement: { boxes, box_ind: d.indices([count], image[0], 'int32'), method } };
}

export default [
  cases(
    'CropAndResize',
    (d) => {
      const { image, crop_size, placement } = drawCrops(d);
      return { image: d.real(image), crop_size, ...placement, extrapolation_value: d.int(0, 1) };
    },
    { coarse: true, convention },
  ),
  cases(
    'CropAndResizeGradImage',
    (d) => {
      const { image, crop_size, placement } = drawCrops(d);
      const grads = d.as('float32').real([placement.boxes.shape[0], ...crop_size, image[3]]);
      return { grads, image_size: image, ...placement, T: d.dtype };
    },
    { coarse: true },
  ),
];
