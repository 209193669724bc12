import { cases, type Draw } from '../record.js';
import { drawWindow, type DrawnWindow } from '../windows.js';

interface Convolution {
  window: DrawnWindow;
  inputs: number;
  /** The last two axes of the filter. */
  filter: [number, number];
  outputs: number;
}

/** Records for a convolution and its two backprop ops. */
function sides(ops: string, draw: (d: Draw) => Convolution) {
  return cases(ops, (d, op) => {
    const { window, ...channels } = draw(d);
    const input = [window.batch, ...window.lengths, channels.inputs];
    const filter = [...window.size, ...channels.filter];
    const attrs = { ...window.attrs, dilations: window.dilations };
    if (!op.includes('Backprop')) return { input: d.real(input), filter: d.real(filter), ...attrs };
    const out_backprop = d.real([window.batch, ...window.counts, channels.outputs]);
    return op.includes('BackpropInput')
      ? { input_sizes: input, filter: d.real(filter), out_backprop, ...attrs }
      : { input: d.real(input), filter_sizes: filter, out_backprop, ...attrs };
  });
}

/** Other ops stand in for most calls with groups, dilations or wide strides. These reach the kernels and their rules. */
const plain = (axes: number) => (d: Draw) => {
  const [inputs, outputs] = d.ints(2, 1, 2);
  const window = drawWindow(d, axes, { explicit: axes === 2, evenStrides: true });
  return { window, inputs, filter: [inputs, outputs] as [number, number], outputs };
};

export default [
  sides('Conv2D Conv2DBackpropInput Conv2DBackpropFilter', plain(2)),
  sides('Conv3D Conv3DBackpropInputV2 Conv3DBackpropFilterV2', plain(3)),
  sides('Conv2D Conv2DBackpropInput Conv2DBackpropFilter', (d) => {
    const [groups, inputs, outputs] = d.ints(3, 1, 2);
    const window = drawWindow(d, 2, { dilated: d.bool(), explicit: true });
    return { window, inputs: groups * inputs, filter: [inputs, groups * outputs], outputs: groups * outputs };
  }),
  sides('DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter', (d) => {
    const [inputs, multiplier] = d.ints(2, 1, 2);
    const window = drawWindow(d, 2, { explicit: true, dilated: d.oneIn(3), evenStrides: d.bool() });
    return { window, inputs, filter: [inputs, multiplier], outputs: inputs * multiplier };
  }),
  sides('Conv3D Conv3DBackpropInputV2 Conv3DBackpropFilterV2', (d) => {
    const [inputs, outputs] = d.ints(2, 1, 2);
    return { window: drawWindow(d, 3, { dilated: d.oneIn(3) }), inputs, filter: [inputs, outputs], outputs };
  }),
];
