import { cases, mapData } from '../record.js';

const convention =
  'On a border between two sixths of the hue circle, the slope is that of the sixth that begins there.';

export default [
  cases(
    'RGBToHSV',
    (d) => {
      const pixels = d.shape(0, 2);
      // Each channel has a band of its own, so that no two of a pixel tie.
      const bands = d.permutation(3);
      return { images: mapData(d.between([...pixels, 3], 0.25, 0.5), (x, at) => x + bands[at % 3] / 2) };
    },
    { convention },
  ),
  cases(
    'HSVToRGB',
    (d) => {
      const sixths = d.ints(5, 0, 5);
      const images = d.between([...d.shape(0, 2), 3], 0.25, 0.75);
      return { images: mapData(images, (x, at) => (at % 3 === 0 ? (sixths[at % 5] + x) / 6 : x)) };
    },
    { convention },
  ),
];
