import { cases, mapData } from '../record.js';

export default cases(
  'ImageProjectiveTransformV2 ImageProjectiveTransformV3',
  (d, op) => {
    const images = [d.size(2), ...d.ints(2, 1, 4), d.int(1, 2)];
    const count = d.pick(1, images[0]);
    // Near a map from pixels to points a quarter past a pixel, so that no sample is on a pixel or halfway.
    const affineRow = () => [d.int(-1, 1), d.int(-1, 1), d.int(-2, 2) + 0.25];
    const base = [...affineRow(), ...affineRow(), 0, 0];
    const transforms = mapData(
      d.as('float32').real([count, 8]),
      (x, at) => base[at % 8] + x / (at % 8 < 6 ? 256 : 1024),
    );
    return {
      images: d.real(images),
      transforms,
      output_shape: d.ints(2, 1, 3),
      interpolation: d.pick('BILINEAR', 'BILINEAR', 'NEAREST'),
      fill_mode: d.pick('CONSTANT', 'REFLECT', 'WRAP', 'NEAREST'),
      ...(op.endsWith('V3') && { fill_value: d.as('float32').real([]) }),
    };
  },
  {
    coarse: true,
    convention: 'At a point that lies on a pixel, the slope in its coordinates is towards the next pixel.',
  },
);
