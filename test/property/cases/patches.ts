import { cases, mapData } from '../record.js';
import { drawWindow, framed } from '../windows.js';

export default [
  cases('ExtractImagePatches', (d) => {
    const { batch, lengths, size, attrs, dilations } = drawWindow(d, 2, { dilated: true });
    return { images: d.real([batch, ...lengths, d.int(1, 2)]), ksizes: framed(size), rates: dilations, ...attrs };
  }),
  cases('ExtractVolumePatches', (d) => {
    const { batch, lengths, size, attrs } = drawWindow(d, 3);
    return { input: d.real([batch, ...lengths, d.int(1, 2)]), ksizes: framed(size), ...attrs };
  }),
  cases(
    'Dilation2D',
    (d) => {
      const { batch, lengths, size, attrs, dilations } = drawWindow(d, 2, { dilated: true });
      const channels = d.int(1, 2);
      // No two of the filter's heights differ by as much as two pixels do, so no sums tie.
      const filter = mapData(d.real([...size, channels]), (height) => height / 32);
      return { input: d.distinct([batch, ...lengths, channels], 0.25), filter, rates: dilations, ...attrs };
    },
    { convention: 'Where several elements of a window are largest, the first in row-major order gets the gradient.' },
  ),
];
