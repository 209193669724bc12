import { raw, stopGradient } from 'tapeflow';
import { cases, type Arguments, type Draw } from '../record.js';
import { drawWindow, framed } from '../windows.js';

const convention = 'Where several elements of a window are largest, the first in row-major order gets the gradient.';

function drawPool(d: Draw, op: string) {
  const explicit = op === 'MaxPool' || op === 'MaxPoolGrad';
  const { lengths, size, counts, attrs } = drawWindow(d, op.includes('3D') ? 3 : 2, { explicit });
  const refusesEmpty = op === 'MaxPoolWithArgmax' || op === 'MaxPool3DGradGrad';
  const batch = refusesEmpty ? d.int(1, 2) : d.size(2);
  const channels = d.int(1, 2);
  return { input: [batch, ...lengths, channels], output: [batch, ...counts, channels], ksize: framed(size), ...attrs };
}

function withPooled({ orig_input, ksize, strides, padding, explicit_paddings }: Arguments): Arguments {
  const input = stopGradient(orig_input);
  if (input.rank === 5) return { orig_output: raw.MaxPool3D({ input, ksize, strides, padding }) };
  if (!Array.isArray(ksize)) return { orig_output: raw.MaxPoolV2({ input, ksize, strides, padding }) };
  return { orig_output: raw.MaxPool({ input, ksize, strides, padding, explicit_paddings }) };
}

export default [
  cases('AvgPool AvgPool3D', (d, op) => {
    const { input, output: _, ...attrs } = drawPool(d, op);
    return { [op === 'AvgPool' ? 'value' : 'input']: d.real(input), ...attrs };
  }),
  cases('AvgPoolGrad AvgPool3DGrad', (d, op) => {
    const { input, output, ...attrs } = drawPool(d, op);
    return { orig_input_shape: input, grad: d.real(output), ...attrs };
  }),
  cases(
    'MaxPool MaxPoolV2 MaxPool3D MaxPoolWithArgmax',
    (d, op) => {
      const { input, output: _, ...attrs } = drawPool(d, op);
      return { input: d.distinct(input), ...attrs, ...(op.endsWith('Argmax') && { include_batch_in_index: d.bool() }) };
    },
    { convention },
  ),
  cases('MaxPool', (d) => {
    const depth = d.int(2, 3);
    const window = [1, 1, 1, depth];
    return { input: d.distinct([...d.ints(3, 1, 2), depth * 2]), ksize: window, strides: window, padding: 'VALID' };
  }),
  cases(
    'MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad MaxPoolGradGrad MaxPool3DGradGrad',
    (d, op) => {
      const { input, output, ...attrs } = drawPool(d, op);
      return { orig_input: d.distinct(input), grad: d.real(op.endsWith('GradGrad') ? input : output), ...attrs };
    },
    { before: withPooled },
  ),
];
